#pragma once

#include "memory/host_buffer.hpp"
#include "traffic/measure/worker_stats.hpp"
#include "traffic/per_op/channel.hpp"
#include "transport/socket/ready_lanes.hpp"
#include "transport/socket/socket.hpp"

namespace fabricmark {

/// One worker's TCP streams, a message at a time. Both ends know each message's size, so the
/// streams carry no headers; a request or reply without a payload is one byte.
class StreamChannel {
 public:
  StreamChannel(const WorkerPlan& worker_plan, LaneStates& lane_states, WorkerStats& stats,
                std::int64_t bytes_per_call);

  void attach(Lane lane, Descriptor socket);

  bool gather();
  void stage(Lane lane, std::int64_t /*first*/, std::span<const std::uint32_t> kinds) {
    streams_[lane].queued += std::ssize(kinds);
  }
  void flush(Lane lane);
  void answer(Lane lane, std::int64_t /*sequence*/) {
    ++streams_[lane].queued;
    if (lane != reader_) flush(lane);
  }
  static void probe(Lane /*lane*/, std::int64_t /*sequence*/) {}
  void finish(Lane lane);
  /// A long message moves for a long time before it completes, and on a fast link the kernel's
  /// queue is as long at every look.
  bool made_progress(Lane lane) {
    Stream& stream = streams_[lane];
    const bool moved = std::exchange(stream.moved, false);
    return queue_moved(stream.socket.get(), stream.unacknowledged) || moved;
  }
  void idle(bool yields, Nanos patience) { ready_.idle(plan_.protocol, yields, patience); }

  template <class Listener>
  void deliver(Listener& listener) {
    for (const Lane lane : senders_)
      listener.sent(lane, std::exchange(streams_[lane].unreported, 0));
    senders_.clear();
    if (reader_ == nobody) return;

    const bool initiator = plan_.lanes[reader_].initiator;
    for (std::int64_t position = 0; position < read_;) {
      const std::int64_t sequence = streams_[reader_].in.sequence;
      if (!consume(position)) break;
      if (initiator) {
        listener.answered(reader_, sequence, false);
      } else {
        listener.arrived(reader_, sequence);
      }
    }
    flush(std::exchange(reader_, nobody));
  }

 private:
  static constexpr Lane nobody = ~Lane{};

  struct StreamPosition {
    std::int64_t sequence = 0;
    std::int64_t offset = 0;
  };

  struct Stream {
    Descriptor socket;
    StreamPosition in;
    StreamPosition out;
    /// The messages before this one are to be written.
    std::int64_t queued = 0;
    std::uint32_t unreported = 0;
    int unacknowledged = 0;
    /// Bytes have been written or read since the last look.
    bool moved = false;
    /// Every answer has come, so the next byte confirms the end of the stream.
    bool finished = false;
  };

  struct Shape {
    std::int64_t size;
    /// A message without a payload has no key.
    std::optional<std::uint64_t> key;
  };

  Shape shape_of(Lane lane, std::int64_t sequence, bool outgoing) const;
  /// Writes what is queued, and says whether the socket would take more.
  bool write(Lane lane);
  void take_turn(Lane lane);
  /// Moves through what was read, to the end of a message if it is there.
  bool consume(std::int64_t& position);

  const WorkerPlan& plan_;
  LaneStates& lane_states_;
  WorkerStats& stats_;
  HostBuffer incoming_;
  HostBuffer outgoing_;
  std::vector<Stream> streams_;
  ReadyLanes ready_;
  std::vector<Lane> senders_;
  Lane reader_ = nobody;
  std::int64_t read_ = 0;
  bool moved_ = false;
};

}  // namespace fabricmark
