// Formats 1 to 3 have variable-length text, which HDF5 keeps in heaps without a checksum.

#include <hdf5.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

#include "base/arithmetic.hpp"
#include "base/owned.hpp"
#include "store/legacy/old_formats.hpp"

namespace fabricmark::legacy {
namespace {

// The "global heap" of the HDF5 file format.
constexpr std::string_view signature{"GCOL\1\0\0\0", 8};
/// A heap and each of its entries begin with a head, whose second half is a size.
constexpr std::int64_t head_bytes = 16;

constexpr std::int64_t block_bytes = 4 << 20;
/// The search is bounded, so that a huge file still opens at once.
constexpr std::int64_t searched_bytes = 64 * block_bytes;

std::string read_at(int file, std::int64_t offset, std::int64_t count) {
  std::string bytes(count, '\0');
  bytes.resize(std::max<std::int64_t>(pread(file, bytes.data(), bytes.size(), offset), 0));
  return bytes;
}

std::int64_t size_in(const char* head) {
  std::uint64_t size = 0;
  std::memcpy(&size, head + 8, sizeof size);
  return static_cast<std::int64_t>(std::min<std::uint64_t>(size, block_bytes));
}

bool is_zeroed(int file, std::int64_t offset) {
  const auto head = read_at(file, offset, head_bytes);
  if (std::ssize(head) < head_bytes) return false;
  const auto heap = read_at(file, offset, size_in(head.data()));
  for (auto at = head_bytes; at + head_bytes <= std::ssize(heap);) {
    const auto size = size_in(&heap[at]);
    // Entry 0 is the free space, whose size includes its head.
    const bool is_free_space = heap[at] == 0 && heap[at + 1] == 0;
    if (is_free_space && size == 0) return true;
    at += is_free_space ? size : head_bytes + round_up(size, 8);
  }
  return false;
}

}  // namespace

std::string take_heap_text(std::string_view cell) {
  char* pointer = nullptr;
  std::memcpy(&pointer, cell.data(), std::min(cell.size(), sizeof pointer));
  const Owned<char, H5free_memory> text(pointer);
  return text ? pointer : "";
}

bool has_zeroed_text_heap(int file) {
  for (std::int64_t first = 0; first < searched_bytes; first += block_bytes) {
    const auto block = read_at(file, first, block_bytes + std::ssize(signature) - 1);
    for (auto at = block.find(signature); at != std::string::npos;
         at = block.find(signature, at + 1)) {
      if (is_zeroed(file, first + static_cast<std::int64_t>(at))) return true;
    }
    if (std::ssize(block) < block_bytes) break;
  }
  return false;
}

}  // namespace fabricmark::legacy
