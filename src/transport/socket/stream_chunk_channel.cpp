#include "transport/socket/stream_chunk_channel.hpp"

#include <sys/socket.h>

#include <cstring>

namespace fabricmark {

StreamChunkChannel::StreamChunkChannel(const WorkerPlan& plan, LaneStates& lane_states,
                                       WorkerStats& stats, std::int64_t bytes_per_call)
    : plan_(plan),
      lane_states_(lane_states),
      stats_(stats),
      incoming_(bytes_per_call),
      outgoing_(bytes_per_call),
      streams_(lane_states.size()),
      ready_(lane_states.size()) {
  for (Lane lane = 0; lane < streams_.size(); ++lane) {
    if (plan.lanes[lane].initiator) streams_[lane].staged.reserve(plan.batch);
  }
}

void StreamChunkChannel::attach(Lane lane, Descriptor socket) {
  ready_.watch(lane, socket.get(), EPOLLIN | EPOLLOUT);
  streams_[lane].socket = std::move(socket);
  ready_.enqueue(lane);
}

std::int64_t StreamChunkChannel::transmit(Lane lane, const void* data, std::int64_t length) {
  if (length == 0 || !lane_states_.is_open(lane)) return 0;
  const auto written = send(streams_[lane].socket.get(), data, length, MSG_NOSIGNAL);
  if (written < 0 && errno != EAGAIN) lane_states_.fail_in_call(lane, errno);
  return std::max<std::int64_t>(written, 0);
}

bool StreamChunkChannel::write(Lane lane) {
  constexpr std::int64_t header_size = sizeof(Header);
  Stream& stream = streams_[lane];
  std::int64_t length = 0;
  std::int64_t offset = stream.offset;
  for (auto at = stream.written;
       at < stream.staged.size() && length + header_size <= outgoing_.size(); ++at, offset = 0) {
    const Header& header = stream.staged[at];
    if (offset < header_size) {
      std::memcpy(outgoing_.data() + length, reinterpret_cast<const std::byte*>(&header) + offset,
                  header_size - offset);
      length += header_size - std::exchange(offset, header_size);
    }
    const auto part = std::min(header_size + header.chunk.size - offset, outgoing_.size() - length);
    if (plan_.protocol.validate)
      Payload(plan_.lanes[lane].key,
              stream.sequence + static_cast<std::int64_t>(at - stream.written))
          .stamp({outgoing_.data() + length, static_cast<std::size_t>(part)}, offset - header_size);
    length += part;
  }
  const auto written = transmit(lane, outgoing_.data(), length);
  for (stream.offset += written; stream.written < stream.staged.size(); ++stream.written) {
    const auto size = header_size + stream.staged[stream.written].chunk.size;
    if (stream.offset < size) return written > 0;
    stream.offset -= size;
    ++stream.sequence;
  }
  stream.staged.clear();
  stream.written = 0;
  return false;
}

bool StreamChunkChannel::answer(Lane lane) {
  std::uint32_t& unanswered = streams_[lane].unanswered;
  const auto count = static_cast<std::uint8_t>(std::min<std::uint32_t>(unanswered, UINT8_MAX));
  return count > 0 && transmit(lane, &count, 1) > 0 && (unanswered -= count) > 0;
}

std::uint32_t StreamChunkChannel::count_answers() const {
  std::uint32_t count = 0;
  for (const std::byte each : std::span(incoming_.data(), static_cast<std::size_t>(read_)))
    count += std::to_integer<std::uint32_t>(each);
  return count;
}

void StreamChunkChannel::take_turn(Lane lane) {
  if (!lane_states_.is_open(lane)) return;
  const bool was_blocked = !accepts(lane);
  const bool may_write = was_blocked ? write(lane) : answer(lane);
  if (was_blocked && accepts(lane)) writer_ = lane;
  const auto count = recv(streams_[lane].socket.get(), incoming_.data(), incoming_.size(), 0);
  if (count > 0) {
    reader_ = lane;
    read_ = count;
    ready_.enqueue(lane);
  } else if (count == 0 || errno != EAGAIN) {
    lane_states_.fail_in_call(lane, count == 0 ? ECONNRESET : errno);
  } else if (may_write) {
    ready_.enqueue(lane);
  } else {
    ready_.rest(lane);
  }
}

bool StreamChunkChannel::gather() {
  ready_.serve(1, [this](Lane lane) { take_turn(lane); });
  return reader_ != nobody || writer_ != nobody;
}

bool StreamChunkChannel::consume(Lane lane, std::int64_t& position) {
  constexpr std::int64_t header_size = sizeof(Header);
  Stream& stream = streams_[lane];
  if (stream.offset < header_size) {
    const auto part = std::min(header_size - stream.offset, read_ - position);
    std::memcpy(reinterpret_cast<std::byte*>(&stream.header) + stream.offset,
                incoming_.data() + position, part);
    position += part;
    if ((stream.offset += part) < header_size) return false;
  }
  const std::int64_t size = stream.header.chunk.size;
  if (size > plan_.chunk_size) [[unlikely]] {
    lane_states_.fail_in_call(lane, EPROTO);
    return false;
  }
  const auto part = std::min(header_size + size - stream.offset, read_ - position);
  if (plan_.protocol.validate && part > 0)
    stats_.lanes[lane].validation.check(
        stream.sequence, plan_.lanes[lane].key, stream.sequence, size,
        {incoming_.data() + position, static_cast<std::size_t>(part)}, stream.offset - header_size);
  position += part;
  if ((stream.offset += part) < header_size + size) return false;
  stream.offset = 0;
  ++stream.sequence;
  ++stream.unanswered;
  return true;
}

}  // namespace fabricmark
