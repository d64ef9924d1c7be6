#include "memory/host_buffer.hpp"

#include <fmt/core.h>
#include <sys/mman.h>

#include <cstring>

#include <fstream>
#include "base/arithmetic.hpp"
#include "base/error.hpp"
#include "base/units.hpp"

namespace fabricmark {
namespace {

/// In kibibytes, as /proc/meminfo gives it.
std::int64_t memory_figure(std::string_view name, std::int64_t otherwise) {
  std::ifstream info("/proc/meminfo");
  for (std::string word; info >> word;) {
    if (word == name) info >> otherwise;
  }
  return otherwise;
}

std::int64_t huge_page_size() { return memory_figure("Hugepagesize:", 2048) * kibibyte; }

std::byte* map(std::int64_t size, bool huge_pages) {
  // Touching more than there is would not fail, but have the kernel kill some process.
  if (!huge_pages && size > 64 * mebibyte &&
      size / kibibyte > memory_figure("MemAvailable:", INT64_MAX)) {
    throw RunError(fmt::format(
        "cannot allocate {}: the host has less memory free; lower size, depth or working_set",
        format_rough_bytes(size)));
  }
  void* memory = mmap(nullptr, size, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | (huge_pages ? MAP_HUGETLB : 0), -1, 0);
  if (memory != MAP_FAILED) return static_cast<std::byte*>(memory);
  const auto cause = errno_text(errno);
  if (huge_pages) {
    throw RunError(
        fmt::format("cannot allocate {} in huge pages: {}; reserve {} more with sysctl "
                    "vm.nr_hugepages, or turn huge_pages off",
                    format_rough_bytes(size), cause, size / huge_page_size()));
  }
  throw RunError(fmt::format("cannot allocate {}: {}; lower size, or give the job more memory",
                             format_rough_bytes(size), cause));
}

}  // namespace

HostBuffer::HostBuffer(std::int64_t size, bool huge_pages) {
  if (huge_pages) size = round_up(size, huge_page_size());
  memory_ = {map(size, huge_pages), Unmap{size}};
  std::memset(data(), filler, size);
}

void HostBuffer::Unmap::operator()(std::byte* memory) const { munmap(memory, size); }

}  // namespace fabricmark
