#pragma once

#include "process/processing.hpp"
#include "traffic/measure/worker_stats.hpp"
#include "traffic/per_op/channel.hpp"
#include "transport/verbs/slot_map.hpp"
#include "transport/verbs/slot_walk.hpp"
#include "transport/verbs/work_request.hpp"
#include "transport/verbs/worker_queues.hpp"

namespace fabricmark {

/// One worker's queue pairs, a message at a time. Over RC both ends count along, so a message needs
/// no number; over UC and UD its immediate has the sequence number's low bits.
class VerbsChannel {
 public:
  struct Setup {
    const WorkerPlan& plan;
    const SlotMap& slots;
    const SlotAccess& access;
    std::uint32_t signal_interval;
    /// Each lane has a region.
    std::vector<Region> regions;
    /// The length of a receive, and how far into it the payload starts.
    std::uint32_t receive_room;
    std::uint32_t receive_offset;
    /// Validation and processing have a slot for each receive. Otherwise receives go to the lanes'
    /// regions.
    std::optional<Region> receive_slots;
    Processing* processing = nullptr;
  };

  VerbsChannel(WorkerQueues& queues, LaneStates& lane_states, WorkerStats& stats, Setup setup);

  /// Tells a connected lane where its peer is and posts its receives, before the start.
  void open(Lane lane, const Destination& destination);
  std::uint64_t atomics_completed(Lane lane) const { return lanes_[lane].atomics_completed; }

  bool gather() {
    if (setup_.processing != nullptr) repost_processed();
    gathered_ = 0;
    queues_.poll([this](const auto& completion) {
      const std::uint64_t id = completion.id();
      completions_[gathered_++] = (id & receive_mark) == 0
                                      ? Completion{id, static_cast<Lane>(id >> 32)}
                                      : Completion{id, queues_.lane_of(completion.pair_number()),
                                                   completion.length(), completion.immediate()};
    });
    return gathered_ > 0;
  }

  template <class Listener>
  void deliver(Listener& listener) {
    for (const Completion& completion : std::span(completions_).first(gathered_)) {
      const Lane lane = completion.lane;
      if (lane >= lanes_.size()) [[unlikely]]
        continue;
      if ((completion.id & receive_mark) == 0) {
        if (const auto count = take_sent(lane, static_cast<std::uint32_t>(completion.id));
            count > 0)
          listener.sent(lane, count);
        continue;
      }
      if (const auto heard = take_received(completion)) {
        if (plan_.lanes[lane].initiator) {
          listener.answered(lane, heard->sequence, heard->probe);
        } else if (setup_.processing == nullptr) {
          listener.arrived(lane, heard->sequence);
        } else if (hand_to_processing(completion)) {
          listener.arrived(lane, heard->sequence);
          continue;
        }
      }
      stage_receive(lane, static_cast<std::uint32_t>(completion.id));
    }
    post_receives();
    if (last_to_process_ != nullptr) publish_to_processing();
  }

  void stage(Lane lane, std::int64_t first, std::span<const std::uint32_t> kinds);
  void flush(Lane lane) {
    if (unsignalled_ > 0) signal(lane, staged_ - 1);
    ibv_send_wr& last = requests_[std::exchange(staged_, 0) - 1];
    ibv_send_wr* const following = std::exchange(last.next, nullptr);
    const int error = queues_.post(lane, requests_.data());
    last.next = following;
    if (error != 0) [[unlikely]]
      lane_states_.fail_in_call(lane, std::abs(error));
  }
  void answer(Lane lane, std::int64_t sequence);
  void probe(Lane lane, std::int64_t sequence);
  void finish(Lane lane) { lane_states_.close(lane); }
  static bool made_progress(Lane /*lane*/) { return false; }
  void idle(bool yields, Nanos patience) { queues_.idle(yields, safe_sleep(patience)); }

 private:
  // A receive's id is this mark and its slot. A send's is its lane and the operations that it
  // completes, which are none for a reply or probe.
  static constexpr std::uint64_t receive_mark = std::uint64_t{1} << 63;

  struct Completion {
    std::uint64_t id{};
    Lane lane{};
    std::uint32_t length{};
    std::optional<std::uint32_t> immediate{};
  };

  struct Heard {
    std::int64_t sequence;
    bool probe;
  };

  /// What the requests for one kind of message have in common.
  struct RequestForm {
    std::uint32_t length;
    int segments;
    ibv_wr_opcode opcode;
    unsigned flags;

    void apply(ibv_send_wr& request, std::uint32_t tag) const {
      request.num_sge = segments;
      request.opcode = opcode;
      request.send_flags = flags;
      request.imm_data = htobe32(tag);
    }
  };

  struct LaneState {
    Region region;
    Destination destination{};
    /// Something is to reach its receive queue.
    bool listens = false;
    std::int64_t next_heard = 0;
    SlotWalk local_slots{};
    SlotWalk remote_slots{};

    std::uint32_t in_flight = 0;
    std::int64_t completed = 0;
    std::uint64_t atomics_posted = 0;
    std::uint64_t atomics_completed = 0;
    std::optional<bool> swaps_atomics{};

    /// These are replies, or on an initiator's lane probes.
    std::uint32_t extras_in_flight = 0;
    std::int64_t replies = 0;
    std::int64_t owed = 0;
    std::int64_t next_owed = 0;

    /// So many of its receives wait for processing. The first lane counts those of a shared queue.
    std::uint32_t held = 0;
  };

  RequestForm form_of(Operation op, std::int64_t size) const;
  ibv_send_wr& add_request(LaneState& state, Operation op, std::uint32_t tag, const std::byte* data,
                           std::int64_t size, std::uint64_t remote_offset);
  void stage_unchecked(Lane lane, std::int64_t first, std::span<const std::uint32_t> kinds);
  void stage_checked(Lane lane, std::int64_t sequence, const MessageSpec& spec);
  void signal(Lane lane, std::size_t index) {
    requests_[index].send_flags |= IBV_SEND_SIGNALED;
    requests_[index].wr_id = std::uint64_t{lane} << 32 | std::exchange(unsignalled_, 0);
  }
  void post_extra(Lane lane, std::int64_t sequence, bool probe);
  bool may_reply(const LaneState& state) const { return state.extras_in_flight < reply_depth_; }

  std::uint32_t take_sent(Lane lane, std::uint32_t count);
  void check_result(Lane lane, std::int64_t sequence);
  std::optional<Heard> take_received(const Completion& completion);
  void check_message(const Completion& completion, std::int64_t sequence);
  std::uint32_t& held_by(Lane lane) {
    return lanes_[queues_.shape().shares_receives ? 0 : lane].held;
  }
  /// Says whether the processing took the message, and with it the receive.
  bool hand_to_processing(const Completion& completion);
  void publish_to_processing();
  void repost_processed();
  void stage_receive(Lane lane, std::uint32_t slot);
  void post_receives();

  WorkerQueues& queues_;
  LaneStates& lane_states_;
  WorkerStats& stats_;
  const WorkerPlan& plan_;
  const Protocol& protocol_;
  Setup setup_;
  std::uint32_t reply_depth_;
  std::vector<LaneState> lanes_;

  /// These are by kind of message.
  std::vector<RequestForm> forms_;
  bool has_atomics_ = false;
  /// Each is linked to the next, and has the segment of the same index.
  std::vector<ibv_send_wr> requests_;
  std::vector<ibv_sge> segments_;
  std::size_t staged_ = 0;
  std::uint32_t unsignalled_ = 0;

  std::array<Completion, CompletionQueue::burst> completions_{};
  std::size_t gathered_ = 0;
  std::array<ibv_recv_wr, CompletionQueue::burst> receives_{};
  std::array<ibv_sge, CompletionQueue::burst> receive_segments_{};
  std::size_t staged_receives_ = 0;
  Lane receiving_lane_ = 0;
  std::uint32_t receives_made_ = 0;
  /// This is the last byte that was handed over, until the processing may see it.
  const std::byte* last_to_process_ = nullptr;
};

}  // namespace fabricmark
