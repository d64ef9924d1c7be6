#pragma once

#include "traffic/per_op/worker_plan.hpp"
#include "transport/verbs/slot_access.hpp"

namespace fabricmark {

/// Under validation every lane has slots of its own at both ends, and a message's sequence number
/// gives its slot. An initiator has at most `depth` unchecked, so none is overwritten early.
///
///   initiator:  own operations | pongs that are written
///   target:     writes | data to be read, or pongs to be sent | the atomics' word
class SlotMap {
 public:
  SlotMap(const Protocol& protocol, std::int64_t depth);

  std::int64_t initiator_slots() const { return depth_ + pong_slots_; }
  std::int64_t target_slots() const {
    return write_slots_ + source_slots_ + (has_atomics_ ? 1 : 0);
  }

  /// Returns a message's slot at the initiator, and for a write also at the target.
  std::int64_t own(std::int64_t sequence) const { return sequence % depth_; }
  std::int64_t pong(std::int64_t sequence) const { return depth_ + own(sequence); }
  /// Which of the target's fixed payloads a read fetches. There is one more than `depth`, so what a
  /// read finds in its landing slot is never what it expects.
  std::int64_t read_payload(std::int64_t sequence) const { return sequence % source_slots_; }
  std::int64_t source(std::int64_t count) const { return write_slots_ + count % source_slots_; }
  std::int64_t word() const { return write_slots_ + source_slots_; }

  /// Fills in what the target's lane offers to reads and atomics, before the start.
  void prepare_target(const LanePlan& plan, const Region& region, const SlotAccess& access) const;
  /// Returns how many atomics the target's word has seen, after the drain.
  std::uint64_t atomics_seen(const LanePlan& plan, const Region& region,
                             const SlotAccess& access) const;

 private:
  std::int64_t depth_;
  std::int64_t write_slots_ = 0;
  std::int64_t pong_slots_ = 0;
  std::int64_t source_slots_ = 0;
  bool has_reads_ = false;
  bool has_atomics_ = false;
};

/// A reply's acknowledgement may come after the next request, so a target needs more than `depth`.
constexpr std::int64_t most_replies(std::int64_t depth) { return 2 * depth + 2; }

/// The value reads the same in both byte orders, since some NICs do atomics in big-endian.
constexpr std::uint64_t first_atomic_value(std::uint64_t key) {
  const auto half = static_cast<std::uint32_t>(key);
  return std::uint64_t{half} << 32 | __builtin_bswap32(half);
}

}  // namespace fabricmark
