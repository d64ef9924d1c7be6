#pragma once

#include "traffic/measure/worker_stats.hpp"
#include "transport/socket/datagram_batches.hpp"
#include "transport/socket/ready_lanes.hpp"
#include "transport/socket/socket.hpp"

namespace fabricmark {

/// One worker's UDP sockets, each connected to its one peer.
class DatagramChannel {
 public:
  /// What a target's socket saw.
  struct Reception {
    std::int64_t socket_drops = 0;
    double jitter_ns = 0;
    std::int64_t jitter_samples = 0;
  };

  DatagramChannel(const WorkerPlan& worker_plan, LaneStates& lane_states, WorkerStats& stats,
                  bool offload, bool offload_is_demanded);

  /// A train must not be cut into datagrams above `largest_unfragmented`. The socket must outlive
  /// it.
  void attach(Lane lane, int socket, std::int64_t largest_unfragmented);
  /// Call it only after the drain.
  Reception reception(Lane lane) const;
  bool uses_trains() const;

  bool gather();
  void stage(Lane lane, std::int64_t /*first*/, std::span<const std::uint32_t> kinds) {
    ports_[lane].queued += std::ssize(kinds);
  }
  void flush(Lane lane);
  void answer(Lane lane, std::int64_t sequence);
  static void probe(Lane /*lane*/, std::int64_t /*sequence*/) {}
  void finish(Lane lane) { lane_states_.close(lane); }
  bool made_progress(Lane lane) {
    return queue_moved(ports_[lane].socket, ports_[lane].unsent_bytes);
  }
  void idle(bool yields, Nanos patience) { ready_.idle(plan_.protocol, yields, patience); }

  template <class Listener>
  void deliver(Listener& listener) {
    for (const Lane lane : senders_) listener.sent(lane, std::exchange(ports_[lane].unreported, 0));
    senders_.clear();
    const bool initiator = plan_.lanes[reader_].initiator;
    for (int index = 0; index < trains_; ++index) {
      const auto train = incoming_.train(index);
      for (std::size_t at = 0; at < train.data.size(); at += train.datagram_size) {
        const auto sequence = take(train, at);
        if (sequence < 0) continue;
        if (initiator) {
          listener.answered(reader_, sequence, false);
        } else {
          listener.arrived(reader_, sequence);
        }
      }
    }
  }

 private:
  struct Port {
    int socket = -1;
    std::int64_t largest_in_train = 0;
    /// The most datagrams that the kernel may count as one drop.
    std::int64_t longest_train = 1;
    /// The operations from `next_out` up to this one wait for room in the socket.
    std::int64_t queued = 0;
    std::int64_t next_out = 0;
    std::uint32_t unreported = 0;
    int unsent_bytes = 0;

    std::int64_t next_heard = 0;
    std::uint32_t drops_seen = 0;
    std::optional<std::uint32_t> last_transit;
    Reception reception;
  };

  bool compose(Lane lane, std::int64_t sequence, std::int64_t size, std::uint64_t key,
               std::uint32_t sent_ns);
  std::int64_t transmit(Lane lane);
  /// Writes what is queued, and says whether the socket would take more.
  bool write(Lane lane);
  void take_turn(Lane lane);
  /// Returns the sequence number of the datagram at that place, or -1 if it is none of ours.
  std::int64_t take(const IncomingBatch::Train& train, std::size_t at);
  void note_reception(const IncomingBatch::Train& train, Stamp stamp, std::int64_t sequence);

  const WorkerPlan& plan_;
  LaneStates& lane_states_;
  WorkerStats& stats_;
  bool offload_;
  bool offload_is_demanded_;
  OutgoingBatch outgoing_;
  IncomingBatch incoming_;
  std::vector<Port> ports_;
  ReadyLanes ready_;
  std::vector<Lane> senders_;
  Lane reader_ = 0;
  int trains_ = 0;
};

}  // namespace fabricmark
