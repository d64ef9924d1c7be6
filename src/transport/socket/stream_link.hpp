#pragma once

#include <sys/socket.h>

#include <span>

#include <sys/mman.h>
#include <sys/sendfile.h>
#include "memory/host_buffer.hpp"
#include "traffic/worker/worker_lanes.hpp"
#include "transport/socket/ready_lanes.hpp"
#include "transport/socket/socket.hpp"

namespace fabricmark {

/// One worker's TCP streams, all sending or all receiving. The sender ends a stream by closing its
/// half, and knows that all has arrived when the receiver confirms it.
class StreamLink {
 public:
  StreamLink(Role role, LaneStates& lane_states, std::int64_t message_size,
             std::int64_t bytes_per_call, bool zero_copy)
      : role_(role),
        lane_states_(lane_states),
        message_size_(message_size),
        buffer_(bytes_per_call),
        streams_(lane_states.size()),
        ready_(lane_states.size()),
        receive_flags_(zero_copy ? MSG_TRUNC : 0) {
    if (!zero_copy || role != Role::sender) return;
    pages_.reset(memfd_create("fabricmark", MFD_CLOEXEC));
    if (!pages_ || write(pages_.get(), buffer_.data(), buffer_.size()) != buffer_.size())
      throw RunError("cannot make the pages for zero_copy: " + errno_text(errno));
  }

  void attach(Lane lane, Descriptor socket) {
    ready_.watch(lane, socket.get(), role_ == Role::sender ? EPOLLIN | EPOLLOUT : EPOLLIN);
    streams_[lane].socket = std::move(socket);
    if (role_ == Role::receiver) ready_.enqueue(lane);
  }

  void load(Lane lane) { ready_.enqueue(lane); }
  void refill(const Progress& progress) { ready_.enqueue(progress.lane); }
  void idle(bool yields) { ready_.wait(yields); }

  void unload(Lane lane) {
    draining_ = true;
    shutdown(streams_[lane].socket.get(), SHUT_WR);
    ready_.enqueue(lane);
  }

  std::span<const Progress> poll() {
    moved_count_ = 0;
    ready_.serve(moved_.size(), [this](Lane lane) {
      if (lane_states_.is_open(lane)) take_turn(lane);
    });
    return {moved_.data(), moved_count_};
  }

  bool made_progress(Lane lane) {
    return queue_moved(streams_[lane].socket.get(), streams_[lane].unacknowledged);
  }

  std::int64_t largest_transfer(Lane lane) const { return streams_[lane].largest_transfer; }

 private:
  struct Stream {
    Descriptor socket;
    std::int64_t into_message = 0;
    std::int64_t largest_transfer = 0;
    int unacknowledged = 0;
  };

  ssize_t transmit(int socket) const {
    if (!pages_) return send(socket, buffer_.data(), buffer_.size(), MSG_NOSIGNAL);
    off_t offset = 0;
    return sendfile(socket, pages_.get(), &offset, buffer_.size());
  }

  void take_turn(Lane lane) {
    Stream& stream = streams_[lane];
    const int socket = stream.socket.get();
    const auto count = role_ == Role::sender && !draining_
                           ? transmit(socket)
                           : recv(socket, buffer_.data(), buffer_.size(), receive_flags_);
    if (count >= 0 && draining_) {
      lane_states_.close(lane);
    } else if (count > 0) {
      const std::int64_t position = stream.into_message + count;
      stream.into_message = position % message_size_;
      stream.largest_transfer = std::max<std::int64_t>(stream.largest_transfer, count);
      moved_[moved_count_++] = {lane, {count, position / message_size_}};
    } else if (count == 0) {
      confirm_end_of_stream(socket);
      lane_states_.close(lane);
    } else if (errno == EAGAIN) {
      ready_.block(lane);
    } else {
      lane_states_.fail_in_call(lane, errno);
    }
  }

  Role role_;
  LaneStates& lane_states_;
  std::int64_t message_size_;
  HostBuffer buffer_;
  std::vector<Stream> streams_;
  ReadyLanes ready_;
  int receive_flags_;
  /// With zero_copy, the data is sent from these pages.
  Descriptor pages_;
  bool draining_ = false;
  std::array<Progress, 4> moved_{};
  std::size_t moved_count_ = 0;
};

}  // namespace fabricmark
