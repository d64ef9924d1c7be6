#include "memory/host_buffer.hpp"

#include <fmt/core.h>
#include <sys/mman.h>

#include <cstring>

#include "base/error.hpp"
#include "base/units.hpp"

namespace fabricmark {
namespace {

std::byte* map(std::int64_t size) {
  void* memory = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) {
    throw RunError(fmt::format("cannot allocate {}: {}; lower size, or give the job more memory",
                               format_rough_bytes(size), errno_text(errno)));
  }
  return static_cast<std::byte*>(memory);
}

}  // namespace

HostBuffer::HostBuffer(std::int64_t size) : memory_(map(size), Unmap{size}) {
  std::memset(data(), 0xa5, size);
}

void HostBuffer::Unmap::operator()(std::byte* memory) const { munmap(memory, size); }

}  // namespace fabricmark
