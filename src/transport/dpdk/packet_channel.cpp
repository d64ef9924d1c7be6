#include "transport/dpdk/packet_channel.hpp"

#include "transport/gpu_validation.hpp"

namespace fabricmark {

PacketChannel::PacketChannel(const PacketQueue& queue, const QueueNeeds& needs,
                             const WorkerPlan& plan, LaneStates& lane_states, WorkerStats& stats,
                             Processing* processing, Nanos patience)
    : queue_(queue),
      plan_(plan),
      lane_states_(lane_states),
      stats_(stats),
      processing_(processing),
      gpu_(needs.gpu),
      listens_(needs.largest_received > 0),
      flushes_(needs.memory == Memory::gpu && !gpu_->info().orders_writes &&
               (plan.protocol.validate || processing != nullptr)),
      validator_(needs.memory == Memory::gpu && plan.protocol.validate
                     ? std::make_unique<GpuValidator>(*gpu_, 0, patience)
                     : nullptr),
      sender_(queue, plan, lane_states, needs.batch, validator_.get()),
      arrivals_(lane_states.size()) {}

void PacketChannel::attach(Lane lane, const FrameWriter& writer, std::uint64_t key) {
  sender_.attach(lane, writer);
  lanes_by_key_[key] = lane;
}

void PacketChannel::enter() const {
  if (gpu_ != nullptr) gpu_->enter();
}

std::optional<PacketChannel::Message> PacketChannel::take(const rte_mbuf* packet) {
  if (packet->data_len < frame_head_bytes) return std::nullopt;
  const auto& head = *reinterpret_cast<const FrameHead*>(data_of(packet));
  const std::int64_t size = message_size_in(head, packet->pkt_len);
  if (size < 0) return std::nullopt;
  const std::uint64_t key = lane_key(head.from_ip, head.from_port, head.to_port);
  if (!last_lane_ || last_lane_->first != key) {
    const auto known = lanes_by_key_.find(key);
    if (known == lanes_by_key_.end()) return std::nullopt;
    last_lane_ = *known;
  }
  const Lane lane = last_lane_->second;
  Heard& arrivals = arrivals_[lane];
  const Stamp stamp = head.stamp;
  const auto sequence = widen_sequence(stamp.sequence, 32, arrivals.next);
  if (sequence < 0) return std::nullopt;
  ++arrivals.count;
  arrivals.next = std::max(arrivals.next, sequence + 1);

  std::byte* const body =
      packet->next != nullptr ? data_of(packet->next) : data_of(packet) + frame_head_bytes;
  const Message message{lane, sequence, {body, static_cast<std::size_t>(size - udp_stamp_size)}};
  const LanePlan& plan = plan_.lanes[lane];
  const MessageSpec& spec = plan.messages.spec(sequence);
  const auto expected = plan.initiator ? std::max(spec.answer_size, udp_stamp_size) : spec.size;
  if (plan_.protocol.validate) {
    validate(message, stamp, expected);
  } else if (size != expected) {
    return std::nullopt;
  }
  return message;
}

void PacketChannel::validate(const Message& message, Stamp stamp, std::int64_t size) {
  const auto& [lane, sequence, body] = message;
  const LanePlan& plan = plan_.lanes[lane];
  ValidationResult& validation = stats_.lanes[lane].validation;
  validation.compare(sequence, ValidationResult::Flaw::length, size, udp_stamp_size + body.size());
  if (!plan.initiator) validation.checked_bytes += udp_stamp_size;
  if (body.empty()) return;
  const std::uint64_t key = key_with(plan.initiator ? plan.answer_key() : plan.key, stamp);
  if (validator_)
    return check_on_gpu(*validator_, validation, sequence, key, sequence, body, udp_stamp_size);
  validation.check(sequence, key, sequence, size, body, udp_stamp_size);
}

/// A packet is dropped here and not by a full queue, so that the count is exact and has its cause.
bool PacketChannel::hand_to_processing(const Message& message, rte_mbuf* packet) {
  if (!processing_->has_room()) {
    ++stats_.lanes[message.lane].processing_drops;
    return false;
  }
  processing_->add(message.body, reinterpret_cast<std::uintptr_t>(packet));
  return true;
}

void PacketChannel::free_processed() {
  unsigned count = 0;
  processing_->release_finished([&](std::uint64_t token) {
    packets_[count++] = reinterpret_cast<rte_mbuf*>(token);  // NOLINT(performance-no-int-to-ptr)
    if (count == packets_.size()) free_(packets_.data(), std::exchange(count, 0));
  });
  if (count > 0) free_(packets_.data(), count);
}

}  // namespace fabricmark
