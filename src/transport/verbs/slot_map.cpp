#include "transport/verbs/slot_map.hpp"

#include "memory/payload.hpp"

namespace fabricmark {

SlotMap::SlotMap(const Protocol& protocol, std::int64_t depth) : depth_(depth) {
  for (const MessageSpec& spec : protocol.specs) {
    if (is_write(spec.op)) write_slots_ = depth;
    has_reads_ = has_reads_ || spec.is_read();
    has_atomics_ = has_atomics_ || is_atomic(spec.op);
  }
  if (has_reads_) source_slots_ = depth + 1;
  if (protocol.pingpong) {
    source_slots_ = most_replies(depth);
    pong_slots_ = write_slots_;
  }
}

void SlotMap::prepare_target(const LanePlan& plan, const Region& region,
                             const SlotAccess& access) const {
  for (std::int64_t payload = 0; has_reads_ && payload < source_slots_; ++payload) {
    access.stamp(region,
                 {region.slot(source(payload)), static_cast<std::size_t>(region.slots.stride)},
                 Payload(plan.answer_key(), payload));
  }
  if (has_atomics_) access.store(region, region.slot(word()), first_atomic_value(plan.key));
}

std::uint64_t SlotMap::atomics_seen(const LanePlan& plan, const Region& region,
                                    const SlotAccess& access) const {
  const std::uint64_t value = access.load(region, region.slot(word()));
  const auto first = first_atomic_value(plan.key);
  return std::min(value - first, __builtin_bswap64(value) - first);
}

}  // namespace fabricmark
