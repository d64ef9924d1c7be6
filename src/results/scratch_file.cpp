#include "results/scratch_file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <filesystem>
#include <utility>

#include "base/error.hpp"

namespace fabricmark {

ScratchFile::ScratchFile() {
  std::error_code missing;
  const auto folder = std::filesystem::temp_directory_path(missing);
  file_.reset(open(folder.c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, 0600));
}

std::optional<std::int64_t> ScratchFile::append(std::span<const std::byte> bytes) {
  if (!file_ || pwrite(file_.get(), bytes.data(), bytes.size(), size_) != std::ssize(bytes))
    return std::nullopt;
  return std::exchange(size_, size_ + std::ssize(bytes));
}

void ScratchFile::read(std::int64_t offset, std::span<std::byte> bytes) const {
  if (pread(file_.get(), bytes.data(), bytes.size(), offset) != std::ssize(bytes))
    throw RunError("cannot read the totals of earlier windows back from a temporary file");
}

}  // namespace fabricmark
