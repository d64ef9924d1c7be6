#pragma once

#include "gpu/gpu_validator.hpp"
#include "traffic/per_op/worker_plan.hpp"
#include "transport/dpdk/frames.hpp"
#include "transport/dpdk/packet_queue.hpp"

namespace fabricmark {

/// Builds one worker's packets and sends them, a burst at a time. A burst may mix lanes. An
/// operation counts as sent once the NIC or the kernel has taken it.
class PacketSender {
 public:
  /// `validator` is null unless the bodies are to be stamped in GPU memory.
  PacketSender(const PacketQueue& queue, const WorkerPlan& plan, LaneStates& lane_states,
               std::int64_t batch, GpuValidator* validator);

  void attach(Lane lane, const FrameWriter& writer) { lanes_[lane].writer = writer; }

  void stage(Lane lane, std::int64_t count) { lanes_[lane].staged += count; }
  /// The lane's staged operations get their turn in the coming bursts.
  void enqueue(Lane lane) {
    if (!std::exchange(lanes_[lane].is_waiting, true))
      waiting_[last_waiting_++ % waiting_.size()] = lane;
  }
  /// A reply for which there is no room is one more loss.
  void add_reply(Lane lane, std::int64_t sequence);
  /// Sends as much of a burst as there is room for.
  void transmit() {
    if (count_ > 0 || first_waiting_ != last_waiting_) transmit_burst();
  }

  bool has_more() const { return count_ > 0; }
  bool has_sent() const { return unreported_ > 0; }
  /// Calls `report(lane, count)` for the operations that it `has_sent`.
  template <class Report>
  void report_sent(Report&& report) {
    while (unreported_ > 0) {
      auto& [lane, left] = shares_[next_share_];
      const auto count = static_cast<std::uint32_t>(std::min<std::size_t>(left, unreported_));
      report(lane, count);
      unreported_ -= count;
      left -= count;
      if (left == 0) ++next_share_;
    }
  }
  /// The lanes take turns in one queue, so each makes progress while that moves.
  bool made_progress(Lane lane) { return std::exchange(lanes_[lane].moves_seen, moves_) != moves_; }

 private:
  struct SendingLane {
    FrameWriter writer;
    /// The operations from `next` up to this one wait for a burst.
    std::int64_t staged = 0;
    std::int64_t next = 0;
    std::int64_t moves_seen = 0;
    bool is_waiting = false;
  };

  /// Says whether there were buffers for so many more packets.
  bool take_buffers(std::size_t count);
  void compose(Lane lane, std::int64_t sequence, std::int64_t size, std::uint64_t key,
               std::uint32_t sent_ns);
  void compose_burst();
  void transmit_burst();

  const PacketQueue& queue_;
  const WorkerPlan& plan_;
  LaneStates& lane_states_;
  GpuValidator* validator_;
  std::vector<SendingLane> lanes_;
  /// This is a ring of the lanes that have staged operations.
  std::vector<Lane> waiting_;
  std::size_t first_waiting_ = 0;
  std::size_t last_waiting_ = 0;

  // The burst has `count_` packets. The driver has taken the first `taken_`, and `gone_` have left
  // it.
  std::vector<rte_mbuf*> heads_;
  std::vector<rte_mbuf*> bodies_;
  std::size_t count_ = 0;
  std::size_t taken_ = 0;
  std::size_t gone_ = 0;
  /// These are the burst's operations, in runs of one lane. Replies are none.
  std::vector<std::pair<Lane, std::uint32_t>> shares_;
  std::size_t next_share_ = 0;
  std::size_t unreported_ = 0;
  std::int64_t moves_ = 0;
};

}  // namespace fabricmark
