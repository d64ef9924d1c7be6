#pragma once

#include <unordered_map>

#include "process/processing.hpp"
#include "traffic/measure/worker_stats.hpp"
#include "traffic/per_op/channel.hpp"
#include "transport/dpdk/packet_sender.hpp"

namespace fabricmark {

/// One worker's lanes over its DPDK queues. A lane is a pair of UDP ports.
class PacketChannel {
 public:
  PacketChannel(const PacketQueue& queue, const QueueNeeds& needs, const WorkerPlan& plan,
                LaneStates& lane_states, WorkerStats& stats, Processing* processing,
                Nanos patience);

  /// `key` is the `lane_key` of the frames that reach the lane.
  void attach(Lane lane, const FrameWriter& writer, std::uint64_t key);
  /// The worker calls this before its loop.
  void enter() const;
  /// Call it only after the drain.
  std::int64_t heard(Lane lane) const { return arrivals_[lane].count; }

  bool gather() {
    sender_.transmit();
    if (processing_ != nullptr) free_processed();
    received_ = listens_ ? queue_.receive(packets_.data()) : 0;
    return received_ > 0 || sender_.has_sent();
  }
  void stage(Lane lane, std::int64_t /*first*/, std::span<const std::uint32_t> kinds) {
    sender_.stage(lane, std::ssize(kinds));
  }
  /// Unless it is timed, a burst waits for the other lanes of this turn.
  void flush(Lane lane) {
    sender_.enqueue(lane);
    if (plan_.protocol.timed) sender_.transmit();
  }
  void answer(Lane lane, std::int64_t sequence) { sender_.add_reply(lane, sequence); }
  static void probe(Lane /*lane*/, std::int64_t /*sequence*/) {}
  void finish(Lane lane) { lane_states_.close(lane); }
  bool made_progress(Lane lane) { return sender_.made_progress(lane); }
  void idle(bool yields, Nanos patience) {
    if (yields) queue_.yield(sender_.has_more(), safe_sleep(patience));
  }

  template <class Listener>
  void deliver(Listener& listener) {
    sender_.report_sent([&](Lane lane, std::uint32_t count) { listener.sent(lane, count); });
    if (received_ == 0) return;
    if (flushes_) gpu_->flush_writes();
    const auto packets = std::span(packets_).first(received_);
    for (const rte_mbuf* packet : packets) __builtin_prefetch(data_of(packet));
    unsigned spent = 0;
    for (rte_mbuf* packet : packets) {
      const auto message = take(packet);
      const bool is_held =
          message && processing_ != nullptr && hand_to_processing(*message, packet);
      if (!is_held) packets_[spent++] = packet;
      if (!message || (processing_ != nullptr && !is_held)) continue;
      if (plan_.lanes[message->lane].initiator) {
        listener.answered(message->lane, message->sequence, false);
      } else {
        listener.arrived(message->lane, message->sequence);
      }
    }
    if (plan_.protocol.timed) sender_.transmit();
    if (processing_ != nullptr) processing_->publish();
    free_(packets_.data(), spent);
  }

 private:
  struct Heard {
    std::int64_t count = 0;
    /// This is one more than the highest sequence number.
    std::int64_t next = 0;
  };

  struct Message {
    Lane lane;
    std::int64_t sequence;
    std::span<std::byte> body;
  };

  /// Returns nothing if the packet is none of ours.
  std::optional<Message> take(const rte_mbuf* packet);
  void validate(const Message& message, Stamp stamp, std::int64_t size);
  /// Says whether there was room.
  bool hand_to_processing(const Message& message, rte_mbuf* packet);
  void free_processed();

  const PacketQueue& queue_;
  const WorkerPlan& plan_;
  LaneStates& lane_states_;
  WorkerStats& stats_;
  Processing* processing_;
  const Gpu* gpu_;
  bool listens_;
  /// The GPU must be told to make the NIC's writes visible before it reads them.
  bool flushes_;
  /// This is null unless bodies are validated in GPU memory.
  std::unique_ptr<GpuValidator> validator_;
  PacketSender sender_;
  decltype(&rte_pktmbuf_free_bulk) free_ = dpdk().rte_pktmbuf_free_bulk;

  std::unordered_map<std::uint64_t, Lane> lanes_by_key_;
  /// Packets come in runs, so this is the likeliest.
  std::optional<std::pair<std::uint64_t, Lane>> last_lane_;
  std::vector<Heard> arrivals_;
  std::array<rte_mbuf*, PacketQueue::receive_burst> packets_{};
  std::size_t received_ = 0;
};

}  // namespace fabricmark
