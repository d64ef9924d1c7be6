#pragma once

#include "memory/host_buffer.hpp"
#include "traffic/job/chunk_channel.hpp"
#include "traffic/measure/worker_stats.hpp"
#include "transport/socket/ready_lanes.hpp"
#include "transport/socket/socket.hpp"

namespace fabricmark {

/// One worker's TCP streams in a job. Each chunk or notice has a short header. The target answers
/// with single bytes, each of which counts those that it has read in full.
class StreamChunkChannel {
 public:
  StreamChunkChannel(const WorkerPlan& plan, LaneStates& lane_states, WorkerStats& stats,
                     std::int64_t bytes_per_call);

  void attach(Lane lane, Descriptor socket);

  bool gather();

  template <class Listener>
  void deliver(Listener& listener) {
    if (writer_ != nobody) listener.unblocked(std::exchange(writer_, nobody));
    if (reader_ == nobody) return;
    const Lane lane = std::exchange(reader_, nobody);
    if (plan_.lanes[lane].initiator) return listener.sent(lane, count_answers());
    Stream& stream = streams_[lane];
    for (std::int64_t position = 0; position < read_ && consume(lane, position);) {
      if (plan_.lanes[lane].for_notices) {
        listener.noticed(lane, stream.header.notice);
      } else {
        listener.arrived(lane, stream.header.chunk);
      }
    }
    if (answer(lane)) ready_.enqueue(lane);
  }

  /// A lane takes no batch until the socket has all of the last.
  bool accepts(Lane lane) const { return streams_[lane].staged.empty(); }
  void stage(Lane lane, Chunk chunk) { streams_[lane].staged.push_back({.chunk = chunk}); }
  void stage(Lane lane, const Notice& notice) {
    streams_[lane].staged.push_back({.notice = notice});
  }
  void flush(Lane lane) {
    if (write(lane)) ready_.enqueue(lane);
  }

  bool made_progress(Lane lane) {
    return queue_moved(streams_[lane].socket.get(), streams_[lane].unacknowledged);
  }
  void idle(bool yields, Nanos patience) { ready_.idle(plan_.protocol, yields, patience); }

 private:
  static constexpr Lane nobody = ~Lane{};

  /// A notice has an empty chunk.
  struct Header {
    Chunk chunk{};
    Notice notice{};
  };

  struct Stream {
    Descriptor socket;
    /// An initiator has these left to write, from `written` on.
    std::vector<Header> staged;
    std::size_t written = 0;
    /// A target has this much of a header.
    Header header;
    /// The stream is this far into a chunk, counting from its header.
    std::int64_t offset = 0;
    std::int64_t sequence = 0;
    std::uint32_t unanswered = 0;
    int unacknowledged = 0;
  };

  /// These two say whether there is more to write, and the socket may take it.
  bool write(Lane lane);
  bool answer(Lane lane);
  /// Returns how many bytes the socket took.
  std::int64_t transmit(Lane lane, const void* data, std::int64_t length);
  void take_turn(Lane lane);
  /// Moves through what was read, and says whether it came to the end of a chunk.
  bool consume(Lane lane, std::int64_t& position);
  std::uint32_t count_answers() const;

  const WorkerPlan& plan_;
  LaneStates& lane_states_;
  WorkerStats& stats_;
  HostBuffer incoming_;
  HostBuffer outgoing_;
  std::vector<Stream> streams_;
  ReadyLanes ready_;
  // The last turn read `read_` bytes from this lane, and finished the batch of that one.
  Lane reader_ = nobody;
  Lane writer_ = nobody;
  std::int64_t read_ = 0;
};

static_assert(ChunkChannel<StreamChunkChannel>);

}  // namespace fabricmark
