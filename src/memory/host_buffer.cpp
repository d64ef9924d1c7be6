#include "memory/host_buffer.hpp"

#include <fmt/core.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstring>
#include <memory>

#include <fstream>
#include "base/arithmetic.hpp"
#include "base/error.hpp"
#include "base/units.hpp"

namespace fabricmark {
namespace {

/// Returns a figure of /proc/meminfo, in kibibytes.
std::int64_t memory_figure(std::string_view name, std::int64_t otherwise) {
  std::ifstream info("/proc/meminfo");
  for (std::string word; info >> word;) {
    if (word == name) info >> otherwise;
  }
  return otherwise;
}

std::int64_t huge_page_size() { return memory_figure("Hugepagesize:", 2048) * kibibyte; }

/// The size of a transparent huge page where the base page has 4 KiB.
constexpr std::int64_t transparent_page = 2 * mebibyte;

/// Only an aligned range can become a transparent huge page, and older kernels do not align any.
void* map_for_transparent_pages(std::int64_t size) {
  std::size_t room = size + transparent_page;
  void* const mapped =
      mmap(nullptr, room, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED) return mapped;
  void* start = mapped;
  std::align(transparent_page, size, start, room);
  const auto used = round_up(size, std::int64_t{getpagesize()});
  munmap(mapped, static_cast<std::byte*>(start) - static_cast<std::byte*>(mapped));
  munmap(static_cast<std::byte*>(start) + used, room - used);
  madvise(start, size, MADV_HUGEPAGE);
  return start;
}

std::byte* map(std::int64_t size, bool huge_pages) {
  // Touching more than there is would not fail, but have the kernel kill some process.
  if (!huge_pages && size > 64 * mebibyte &&
      size / kibibyte > memory_figure("MemAvailable:", INT64_MAX)) {
    throw RunError(fmt::format(
        "cannot allocate {}: the host has less memory free; lower size, depth or working_set",
        format_rough_bytes(size)));
  }
  void* memory = huge_pages ? mmap(nullptr, size, PROT_READ | PROT_WRITE,
                                   MAP_PRIVATE | MAP_ANONYMOUS | MAP_HUGETLB, -1, 0)
                            : map_for_transparent_pages(size);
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
