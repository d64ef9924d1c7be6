#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "traffic/job/chunk_channel.hpp"
#include "traffic/measure/worker_stats.hpp"
#include "traffic/per_op/channel.hpp"
#include "transport/verbs/slot_map.hpp"
#include "transport/verbs/work_request.hpp"
#include "transport/verbs/worker_queues.hpp"

namespace fabricmark {

/// One worker's RC queue pairs in a job. Chunks and notices are RDMA writes. One that the target
/// must hear of has an immediate, and so takes a receive.
///
/// The target returns those receives as credits, in empty sends, and the initiator posts nothing
/// without credit. So a target that is slow never causes an RNR wait, which would pass for the
/// network's delay. A credit also says that a notice has been read, or a chunk checked.
class VerbsChunkChannel {
 public:
  struct Setup {
    WorkerPlan& plan;
    const SlotMap& slots;
    const SlotAccess& access;
    std::uint32_t signal_interval;
    /// Each lane has a region. That of a lane for notices is a ring of them.
    std::vector<Region> regions;
  };

  VerbsChunkChannel(WorkerQueues& queues, LaneStates& lane_states, WorkerStats& stats, Setup setup);

  /// Tells a connected lane where its peer is and posts its receives, before the start. It lowers
  /// the plan's batch to what the peer's credit allows.
  void open(Lane lane, const Destination& destination);

  bool gather() {
    gathered_ = 0;
    queues_.poll([this](const auto& completion) {
      const std::uint64_t id = completion.id();
      const auto lane = static_cast<Lane>(id >> 32);
      const auto count = static_cast<std::uint32_t>(id);
      if (count == receive_mark) {
        events_[gathered_++] = {lane, count, completion.length(),
                                completion.immediate().value_or(0)};
      } else if (Event* last = gathered_ > 0 ? &events_[gathered_ - 1] : nullptr;
                 last != nullptr && last->lane == lane && last->count != receive_mark) {
        last->count += count;
      } else {
        events_[gathered_++] = {lane, count};
      }
    });
    return gathered_ > 0;
  }

  template <class Listener>
  void deliver(Listener& listener) {
    const auto events = std::span(events_).first(gathered_);
    for (const Event& event : events) {
      if (event.lane >= lanes_.size()) [[unlikely]]
        continue;
      if (lanes_[event.lane].initiates) {
        deliver_to_initiator(event, listener);
      } else {
        deliver_to_target(event, listener);
      }
    }
    if (!std::exchange(may_owe_, false)) return;
    for (const Event& event : events) {
      if (event.lane < lanes_.size()) replenish(event.lane);
    }
  }

  bool accepts(Lane lane) {
    LaneState& state = lanes_[lane];
    state.is_blocked = lacks_credit(state);
    return !state.is_blocked;
  }

  void stage(Lane lane, Chunk chunk) {
    LaneState& state = lanes_[lane];
    if (validates_) [[unlikely]]
      return stage_stamped(lane, chunk);
    const auto& local = state.region.slots;
    if (++state.local_slot >= local.count) state.local_slot = 0;
    if (++state.remote_slot >= state.destination.region.slots) state.remote_slot = 0;
    add_write(lane, state.region.slot(state.local_slot), chunk.size,
              state.remote_slot * local.stride);
    if (chunk.announces != no_transfer || announces_all_) add_immediate(state, chunk.announces);
  }

  void stage(Lane lane, const Notice& notice);

  void flush(Lane lane) {
    if (staged_ == 0) return;
    if (unsignalled_ > 0) signal_last(lane);
    ibv_send_wr& last = requests_[std::exchange(staged_, 0) - 1];
    ibv_send_wr* const following = std::exchange(last.next, nullptr);
    const int error = queues_.post(lane, requests_.data());
    last.next = following;
    if (error != 0) [[unlikely]]
      lane_states_.fail_in_call(lane, std::abs(error));
  }

  static bool made_progress(Lane /*lane*/) { return false; }
  void idle(bool yields, Nanos patience) { queues_.idle(yields, safe_sleep(patience)); }

 private:
  /// An id has its lane in the upper half. The lower has this mark, or the requests that the
  /// completion stands for.
  static constexpr std::uint32_t receive_mark = UINT32_MAX;

  /// A receive's completion, or a run of one lane's send completions.
  struct Event {
    Lane lane{};
    std::uint32_t count{};
    std::uint32_t length{};
    std::uint32_t immediate{};
  };

  /// The counts of 32 bits wrap around, and only their differences are used.
  struct LaneState {
    Region region;
    bool initiates{};
    bool for_notices{};
    Destination destination{};
    std::int64_t local_slot = 0;
    std::int64_t remote_slot = 0;
    /// This numbers the notices, or the chunks that have a payload to check.
    std::int64_t sequence = 0;

    /// These count the send queue's requests, which on a target's lane are credits.
    std::uint32_t posted = 0;
    std::uint32_t completed = 0;
    std::uint32_t reported = 0;

    /// These count the target's receives: those used, and those of them given back as credit.
    std::uint32_t used = 0;
    std::uint32_t credited = 0;
    /// This many of its own receives have completed and are not yet posted again.
    std::uint32_t receives_owed = 0;
    bool is_blocked = false;
  };

  bool lacks_credit(const LaneState& state) const {
    const std::uint32_t receives = state.destination.receives;
    return receives > 0 && state.used - state.credited + plan_.batch > receives;
  }

  void add_write(Lane lane, const std::byte* data, std::uint32_t size, std::int64_t offset) {
    LaneState& state = lanes_[lane];
    segments_[staged_] = {reinterpret_cast<std::uint64_t>(data), size, state.region.local_key};
    ibv_send_wr& request = requests_[staged_++];
    // To mlx5, a segment of length zero means 2 GiB.
    request.num_sge = size > 0 ? 1 : 0;
    request.opcode = IBV_WR_RDMA_WRITE;
    request.send_flags =
        size > 0 && size <= inline_size_ && !state.region.on_gpu ? IBV_SEND_INLINE : 0;
    request.wr.rdma = {state.destination.region.address + offset, state.destination.region.key};
    ++state.posted;
    if (++unsignalled_ >= setup_.signal_interval) signal_last(lane);
  }

  void add_immediate(LaneState& state, TransferId transfer) {
    ibv_send_wr& request = requests_[staged_ - 1];
    request.opcode = IBV_WR_RDMA_WRITE_WITH_IMM;
    request.imm_data = htobe32(static_cast<std::uint32_t>(transfer));
    ++state.used;
  }

  void signal_last(Lane lane) {
    ibv_send_wr& request = requests_[staged_ - 1];
    request.send_flags |= IBV_SEND_SIGNALED;
    request.wr_id = std::uint64_t{lane} << 32 | std::exchange(unsignalled_, 0);
  }

  /// A completion for work that is not in flight must not become a figure.
  bool take_completed(const Event& event) {
    LaneState& state = lanes_[event.lane];
    if (event.count > state.posted - state.completed) [[unlikely]] {
      lane_states_.fail_in_call(event.lane, EPROTO);
      return false;
    }
    state.completed += event.count;
    return true;
  }

  template <class Listener>
  void deliver_to_initiator(const Event& event, Listener& listener) {
    LaneState& state = lanes_[event.lane];
    if (!(event.count == receive_mark ? take_credit(event) : take_completed(event))) return;
    std::uint32_t count = state.completed - state.reported;
    if (validates_) count = std::min(count, state.credited - state.reported);
    state.reported += count;
    if (count > 0) listener.sent(event.lane, count);
    if (state.is_blocked && !lacks_credit(state)) {
      state.is_blocked = false;
      listener.unblocked(event.lane);
    }
  }

  template <class Listener>
  void deliver_to_target(const Event& event, Listener& listener) {
    may_owe_ = true;
    if (event.count != receive_mark) {
      take_completed(event);
      return;
    }
    LaneState& state = lanes_[event.lane];
    ++state.used;
    ++state.receives_owed;
    if (state.for_notices) return listener.noticed(event.lane, read_notice(state));
    if (validates_ && event.length > 0) check_chunk(event);
    listener.arrived(event.lane, Chunk{event.length, static_cast<TransferId>(event.immediate)});
  }

  void stage_stamped(Lane lane, Chunk chunk);
  void check_chunk(const Event& event);
  Notice read_notice(LaneState& state) const;
  bool take_credit(const Event& event);
  void post_receives(Lane lane, std::uint32_t count);
  /// Posts the receives that the lane owes, and a target's credit for them if one is due.
  void replenish(Lane lane);

  WorkerQueues& queues_;
  LaneStates& lane_states_;
  WorkerStats& stats_;
  const WorkerPlan& plan_;
  Setup setup_;
  bool validates_;
  bool announces_all_;
  std::uint32_t inline_size_;
  std::vector<LaneState> lanes_;

  // Both lists are linked once, and cut where a post ends.
  std::vector<ibv_send_wr> requests_;
  std::array<ibv_recv_wr, CompletionQueue::burst> receives_{};
  std::vector<ibv_sge> segments_;
  std::size_t staged_ = 0;
  std::uint32_t unsignalled_ = 0;

  std::array<Event, CompletionQueue::burst> events_{};
  std::size_t gathered_ = 0;
  /// A lane of the gathered events may owe receives or credit.
  bool may_owe_ = false;
};

static_assert(ChunkChannel<VerbsChunkChannel>);

}  // namespace fabricmark
