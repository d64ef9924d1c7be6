#include "transport/socket/stream_channel.hpp"

#include <sys/socket.h>

namespace fabricmark {

StreamChannel::StreamChannel(const WorkerPlan& worker_plan, LaneStates& lane_states,
                             WorkerStats& stats, std::int64_t bytes_per_call)
    : plan_(worker_plan),
      lane_states_(lane_states),
      stats_(stats),
      incoming_(bytes_per_call),
      outgoing_(bytes_per_call),
      streams_(lane_states.size()),
      ready_(lane_states.size()) {
  senders_.reserve(lane_states.size());
}

void StreamChannel::attach(Lane lane, Descriptor socket) {
  ready_.watch(lane, socket.get(), EPOLLIN | EPOLLOUT);
  streams_[lane].socket = std::move(socket);
  ready_.enqueue(lane);
}

StreamChannel::Shape StreamChannel::shape_of(Lane lane, std::int64_t sequence,
                                             bool outgoing) const {
  const LanePlan& plan = plan_.lanes[lane];
  const MessageSpec& spec = plan.messages.spec(sequence);
  if (plan.initiator == outgoing)
    return spec.is_read() ? Shape{1, std::nullopt} : Shape{spec.size, plan.key};
  return spec.answer_size == 0 ? Shape{1, std::nullopt}
                               : Shape{spec.answer_size, plan.answer_key()};
}

bool StreamChannel::write(Lane lane) {
  Stream& stream = streams_[lane];
  std::int64_t length = 0;
  for (StreamPosition at = stream.out; at.sequence < stream.queued && length < outgoing_.size();
       at = {at.sequence + 1, 0}) {
    const Shape shape = shape_of(lane, at.sequence, true);
    const auto part = std::min(shape.size - at.offset, outgoing_.size() - length);
    if (plan_.protocol.validate && shape.key)
      Payload(*shape.key, at.sequence)
          .stamp({outgoing_.data() + length, static_cast<std::size_t>(part)}, at.offset);
    length += part;
  }
  if (length == 0 || !lane_states_.is_open(lane)) return false;

  const auto written = send(stream.socket.get(), outgoing_.data(), length, MSG_NOSIGNAL);
  if (written < 0) {
    if (errno != EAGAIN) lane_states_.fail_in_call(lane, errno);
    return false;
  }
  moved_ = stream.moved = true;
  for (stream.out.offset += written; stream.out.sequence < stream.queued; ++stream.out.sequence) {
    const auto size = shape_of(lane, stream.out.sequence, true).size;
    if (stream.out.offset < size) break;
    stream.out.offset -= size;
    if (plan_.lanes[lane].initiator && stream.unreported++ == 0) senders_.push_back(lane);
  }
  return stream.out.sequence < stream.queued;
}

void StreamChannel::flush(Lane lane) {
  if (write(lane)) ready_.enqueue(lane);
}

void StreamChannel::finish(Lane lane) {
  streams_[lane].finished = true;
  shutdown(streams_[lane].socket.get(), SHUT_WR);
  ready_.enqueue(lane);
}

void StreamChannel::take_turn(Lane lane) {
  if (!lane_states_.is_open(lane)) return;
  const bool may_write = write(lane);
  const int socket = streams_[lane].socket.get();
  const auto count = recv(socket, incoming_.data(), incoming_.size(), 0);
  if (count >= 0 && streams_[lane].finished) {
    lane_states_.close(lane);
  } else if (count > 0) {
    streams_[lane].moved = true;
    reader_ = lane;
    read_ = count;
    ready_.enqueue(lane);
  } else if (count == 0) {
    confirm_end_of_stream(socket);
    lane_states_.close(lane);
  } else if (errno != EAGAIN) {
    lane_states_.fail_in_call(lane, errno);
  } else if (may_write) {
    ready_.enqueue(lane);
  } else {
    ready_.rest(lane);
  }
}

bool StreamChannel::gather() {
  moved_ = false;
  ready_.serve(1, [this](Lane lane) { take_turn(lane); });
  return moved_ || reader_ != nobody || !senders_.empty();
}

bool StreamChannel::consume(std::int64_t& position) {
  StreamPosition& in = streams_[reader_].in;
  const Shape shape = shape_of(reader_, in.sequence, false);
  const auto part = std::min(shape.size - in.offset, read_ - position);
  if (plan_.protocol.validate && shape.key) {
    stats_.lanes[reader_].validation.check(
        in.sequence, *shape.key, in.sequence, shape.size,
        {incoming_.data() + position, static_cast<std::size_t>(part)}, in.offset);
  }
  position += part;
  in.offset += part;
  if (in.offset < shape.size) return false;
  in = {in.sequence + 1, 0};
  return true;
}

}  // namespace fabricmark
