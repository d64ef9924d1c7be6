#pragma once

#include <algorithm>
#include <bitset>
#include <cstdint>

namespace fabricmark {

/// Tells late and repeated messages from new ones. It remembers the last 4,096 numbers, and takes
/// an older one for late.
class SequenceWatch {
 public:
  bool is_new(std::int64_t sequence) {
    if (sequence >= next_) {
      for (auto skipped = std::max(next_, sequence - remembered); skipped < sequence; ++skipped)
        seen_[skipped % remembered] = false;
      next_ = sequence + 1;
    } else if (next_ - sequence > remembered) {
      ++reordered_;
      return true;
    } else if (seen_[sequence % remembered]) {
      ++duplicates_;
      return false;
    } else {
      ++reordered_;
    }
    seen_[sequence % remembered] = true;
    return true;
  }

  std::int64_t reordered() const { return reordered_; }
  std::int64_t duplicates() const { return duplicates_; }

 private:
  static constexpr std::int64_t remembered = 4096;

  std::bitset<remembered> seen_;
  std::int64_t next_ = 0;
  std::int64_t reordered_ = 0;
  std::int64_t duplicates_ = 0;
};

/// Returns the sequence number that ends in the `bits` low bits of `tag`, and is nearest to `near`.
constexpr std::int64_t widen_sequence(std::uint32_t tag, int bits, std::int64_t near) {
  return near +
         (static_cast<std::int32_t>((tag - static_cast<std::uint32_t>(near)) << (32 - bits)) >>
          (32 - bits));
}

}  // namespace fabricmark
