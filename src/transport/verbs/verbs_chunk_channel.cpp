#include "transport/verbs/verbs_chunk_channel.hpp"

#include <cstring>

#include "base/arithmetic.hpp"

namespace fabricmark {

namespace {

/// Without validation a target returns its receives in this many parts. So no more credits than
/// that are ever on their way to an initiator.
constexpr std::uint32_t credits_per_queue = 4;

constexpr std::int64_t notice_bytes = sizeof(Notice);

}  // namespace

VerbsChunkChannel::VerbsChunkChannel(WorkerQueues& queues, LaneStates& lane_states,
                                     WorkerStats& stats, Setup setup)
    : queues_(queues),
      lane_states_(lane_states),
      stats_(stats),
      plan_(setup.plan),
      setup_(std::move(setup)),
      validates_(plan_.protocol.validate),
      announces_all_(plan_.protocol.target_counts),
      inline_size_(queues.shape().inline_size),
      requests_(plan_.batch),
      segments_(requests_.size()) {
  for (Lane lane = 0; lane < plan_.lanes.size(); ++lane)
    lanes_.push_back(
        {setup_.regions[lane], plan_.lanes[lane].initiator, plan_.lanes[lane].for_notices});
  for (std::size_t index = 0; index < requests_.size(); ++index) {
    requests_[index].sg_list = &segments_[index];
    if (index > 0) requests_[index - 1].next = &requests_[index];
  }
  for (std::size_t index = 1; index < receives_.size(); ++index)
    receives_[index - 1].next = &receives_[index];
}

void VerbsChunkChannel::open(Lane lane, const Destination& destination) {
  const LanePlan& plan = plan_.lanes[lane];
  LaneState& state = lanes_[lane];
  state.destination = destination;
  state.local_slot = static_cast<std::int64_t>(plan.key % state.region.slots.count);
  state.remote_slot = static_cast<std::int64_t>(plan.key % destination.region.slots);
  const std::uint32_t most = queues_.shape().receive_depth;
  if (plan.listens) post_receives(lane, most);
  if (destination.receives == 0) return;
  post_receives(lane, std::min(most, validates_ ? plan_.depth : credits_per_queue));
  // A target holds back less than half of its credit, so the rest always allows a batch.
  setup_.plan.batch = std::min(plan_.batch, std::max(1U, destination.receives / 2));
}

void VerbsChunkChannel::stage(Lane lane, const Notice& notice) {
  LaneState& state = lanes_[lane];
  const std::int64_t sequence = state.sequence++;
  std::byte* const data = state.region.base + sequence % queues_.shape().send_depth * notice_bytes;
  std::memcpy(data, &notice, sizeof notice);
  add_write(lane, data, sizeof notice, sequence % state.destination.receives * notice_bytes);
  add_immediate(state, no_transfer);
}

Notice VerbsChunkChannel::read_notice(LaneState& state) const {
  Notice notice;
  std::memcpy(&notice,
              state.region.base + state.sequence++ % queues_.shape().receive_depth * notice_bytes,
              sizeof notice);
  return notice;
}

/// An empty chunk is answered like any other, so a base round trip ends as a transfer does.
void VerbsChunkChannel::stage_stamped(Lane lane, Chunk chunk) {
  LaneState& state = lanes_[lane];
  const std::int64_t slot = setup_.slots.own(state.sequence);
  std::byte* const data = state.region.slot(slot);
  if (chunk.size > 0)
    setup_.access.stamp(state.region, {data, chunk.size},
                        Payload(plan_.lanes[lane].key, state.sequence++));
  add_write(lane, data, chunk.size, slot * state.region.slots.stride);
  add_immediate(state, chunk.announces);
}

void VerbsChunkChannel::check_chunk(const Event& event) {
  LaneState& state = lanes_[event.lane];
  ValidationResult& validation = stats_.lanes[event.lane].validation;
  const std::int64_t sequence = state.sequence++;
  if (event.length > plan_.chunk_size) [[unlikely]]
    return validation.compare(sequence, ValidationResult::Flaw::length, plan_.chunk_size,
                              event.length);
  setup_.access.check(state.region, {state.region.slot(setup_.slots.own(sequence)), event.length},
                      validation, sequence, plan_.lanes[event.lane].key, sequence);
}

/// A credit has the count of all receives that the target has posted again.
bool VerbsChunkChannel::take_credit(const Event& event) {
  LaneState& state = lanes_[event.lane];
  ++state.receives_owed;
  may_owe_ = true;
  if (event.immediate - state.credited > state.used - state.credited) [[unlikely]] {
    lane_states_.fail_in_call(event.lane, EPROTO);
    return false;
  }
  state.credited = event.immediate;
  return true;
}

/// The receives have no buffers, since writes bring their own addresses and credits are empty.
void VerbsChunkChannel::post_receives(Lane lane, std::uint32_t count) {
  while (count > 0 && lane_states_.is_open(lane)) {
    const auto list = std::span(receives_).last(std::min<std::size_t>(count, receives_.size()));
    for (ibv_recv_wr& receive : list) receive.wr_id = std::uint64_t{lane} << 32 | receive_mark;
    count -= static_cast<std::uint32_t>(list.size());
    if (const int error = queues_.post(lane, list.data())) [[unlikely]]
      lane_states_.fail_in_call(lane, std::abs(error));
  }
}

void VerbsChunkChannel::replenish(Lane lane) {
  LaneState& state = lanes_[lane];
  post_receives(lane, std::exchange(state.receives_owed, 0));
  if (state.initiates || !lane_states_.is_open(lane)) return;

  const QueueShape& shape = queues_.shape();
  // Under validation the initiator waits for each credit.
  const auto least = validates_ ? 1 : divide_up(shape.receive_depth, credits_per_queue);
  if (state.used - state.credited < least || state.posted - state.completed >= shape.send_depth)
    return;
  ibv_send_wr credit{};
  credit.wr_id = std::uint64_t{lane} << 32 | 1;
  credit.opcode = IBV_WR_SEND_WITH_IMM;
  credit.send_flags = IBV_SEND_SIGNALED;
  credit.imm_data = htobe32(state.used);
  state.credited = state.used;
  ++state.posted;
  if (const int error = queues_.post(lane, &credit)) [[unlikely]]
    lane_states_.fail_in_call(lane, std::abs(error));
}

}  // namespace fabricmark
