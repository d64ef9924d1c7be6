// This folder has the buffers of a workload, their slots, and the payload that validation stamps
// and checks. The GPU's kernels are compiled from this header too.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include "base/random.hpp"

namespace fabricmark {

/// One message's bytes, as little-endian words. Each word depends on the flow, the sequence number
/// and its own offset, and gives them away, so a wrong word tells where it belongs.
class Payload {
 public:
  constexpr Payload(std::uint64_t flow_key, std::int64_t sequence)
      : first_word_(scramble(flow_key + static_cast<std::uint64_t>(sequence))) {}

  constexpr std::uint64_t word(std::int64_t index) const {
    return first_word_ + static_cast<std::uint64_t>(index) * golden_step;
  }
  constexpr std::byte byte(std::int64_t offset) const {
    return static_cast<std::byte>(word(offset / 8) >> offset % 8 * 8);
  }

  /// Returns the payload that begins `words` words into this one.
  constexpr Payload from_word(std::int64_t words) const {
    Payload rest = *this;
    rest.first_word_ = word(words);
    return rest;
  }

  /// `part` begins `offset` bytes into the message.
  void stamp(std::span<std::byte> part, std::int64_t offset = 0) const;
  /// Returns the offset in the message of the first byte of `part` that is wrong.
  std::optional<std::int64_t> find_mismatch(std::span<const std::byte> part,
                                            std::int64_t offset = 0) const;

 private:
  std::uint64_t first_word_;
};

/// What was found where a message first differs.
struct Mismatch {
  std::uint64_t flow_key{};
  /// The expected payload had this sequence number.
  std::int64_t sequence{};
  std::int64_t size{};
  std::int64_t offset{};
  std::byte found{};
  /// This is the word around that byte, if all of it was there.
  std::optional<std::uint64_t> found_word;
};

/// Says whether the bytes are flipped, misplaced, stale or another flow's.
std::string diagnose(const Mismatch& mismatch);

}  // namespace fabricmark
