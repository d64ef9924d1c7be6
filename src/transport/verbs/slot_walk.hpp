#pragma once

#include <cstdint>

namespace fabricmark {

/// Goes round the slots of a region in order.
class SlotWalk {
 public:
  SlotWalk() = default;
  /// Walks with different keys start on different slots.
  SlotWalk(std::int64_t stride, std::int64_t slots, std::uint64_t key)
      : stride_(stride), end_(stride * slots), offset_(key % slots * stride) {}

  /// Returns the next slot's offset.
  std::uint64_t next() {
    offset_ += stride_;
    if (offset_ >= end_) offset_ = 0;
    return offset_;
  }

 private:
  std::uint64_t stride_ = 0;
  std::uint64_t end_ = 0;
  std::uint64_t offset_ = 0;
};

}  // namespace fabricmark
