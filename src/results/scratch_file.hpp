#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "base/owned.hpp"

namespace fabricmark {

/// A file without a name in the folder for temporary files. It goes when the process does.
class ScratchFile {
 public:
  ScratchFile();

  /// Returns where the bytes are, or nothing if the file could not be made or has no room.
  std::optional<std::int64_t> append(std::span<const std::byte> bytes);
  void read(std::int64_t offset, std::span<std::byte> bytes) const;

 private:
  Descriptor file_;
  std::int64_t size_ = 0;
};

}  // namespace fabricmark
