#include "transport/socket/datagram_channel.hpp"

#include <linux/sock_diag.h>
#include <cstring>

namespace fabricmark {

namespace {

std::int64_t longest_arrival(const Protocol& protocol, bool offload) {
  std::int64_t longest = offload ? 65535 : 0;
  for (const MessageSpec& spec : protocol.specs) longest = std::max(longest, spec.size);
  return longest;
}

/// The socket is full, or reports what an ICMP message said of an earlier datagram.
bool is_passing(int error) {
  return error == EAGAIN || error == ENOBUFS || error == ECONNREFUSED || error == EINTR;
}

}  // namespace

DatagramChannel::DatagramChannel(const WorkerPlan& worker_plan, LaneStates& lane_states,
                                 WorkerStats& stats, bool offload, bool offload_is_demanded)
    : plan_(worker_plan),
      lane_states_(lane_states),
      stats_(stats),
      offload_(offload),
      offload_is_demanded_(offload_is_demanded),
      incoming_(longest_arrival(worker_plan.protocol, offload)),
      ports_(lane_states.size()),
      ready_(lane_states.size()) {
  senders_.reserve(lane_states.size());
}

bool DatagramChannel::uses_trains() const {
  return std::ranges::any_of(
      ports_, [](const Port& port) { return port.largest_in_train > 0 && port.longest_train > 1; });
}

void DatagramChannel::attach(Lane lane, int socket, std::int64_t largest_unfragmented) {
  const bool initiator = plan_.lanes[lane].initiator;
  ready_.watch(lane, socket, initiator ? EPOLLIN | EPOLLOUT : EPOLLIN);
  Port& port = ports_[lane];
  port.socket = socket;
  port.largest_in_train = offload_ ? largest_unfragmented : 0;
  for (const MessageSpec& spec : plan_.protocol.specs) {
    if (spec.size <= port.largest_in_train)
      port.longest_train = std::max(port.longest_train, longest_train(spec.size));
  }
  ready_.enqueue(lane);
}

bool DatagramChannel::compose(Lane lane, std::int64_t sequence, std::int64_t size,
                              std::uint64_t key, std::uint32_t sent_ns) {
  std::byte* const place = outgoing_.add(size, size <= ports_[lane].largest_in_train);
  if (place == nullptr) return false;
  const Stamp stamp{static_cast<std::uint32_t>(sequence), sent_ns};
  if (plan_.protocol.validate)
    Payload(key_with(key, stamp), sequence).stamp({place, static_cast<std::size_t>(size)});
  std::memcpy(place, &stamp, sizeof stamp);
  return true;
}

std::int64_t DatagramChannel::transmit(Lane lane) {
  const auto taken = outgoing_.send(ports_[lane].socket);
  if (taken >= 0) return taken;
  // Older kernels refuse trains on a device that does not compute checksums.
  const bool does_without_trains =
      errno == EIO && !offload_is_demanded_ && std::exchange(ports_[lane].largest_in_train, 0) > 0;
  if (!is_passing(errno) && !does_without_trains) lane_states_.fail_in_call(lane, errno);
  // Only a full socket will wake us.
  if (errno != EAGAIN) ready_.enqueue(lane);
  return 0;
}

bool DatagramChannel::write(Lane lane) {
  Port& port = ports_[lane];
  if (port.next_out == port.queued || !lane_states_.is_open(lane)) return false;
  const LanePlan& plan = plan_.lanes[lane];
  const auto now = static_cast<std::uint32_t>(monotonic_now());
  outgoing_.clear();
  for (auto sequence = port.next_out;
       sequence < port.queued &&
       compose(lane, sequence, plan.messages.spec(sequence).size, plan.key, now);)
    ++sequence;

  const auto taken = transmit(lane);
  if (taken > 0 && port.unreported == 0) senders_.push_back(lane);
  port.unreported += static_cast<std::uint32_t>(taken);
  port.next_out += taken;
  return taken > 0 && port.next_out < port.queued;
}

void DatagramChannel::flush(Lane lane) {
  if (write(lane)) ready_.enqueue(lane);
}

/// A reply for which there is no room is one more loss.
void DatagramChannel::answer(Lane lane, std::int64_t sequence) {
  const LanePlan& plan = plan_.lanes[lane];
  outgoing_.clear();
  compose(lane, sequence, std::max(plan.messages.spec(sequence).answer_size, udp_stamp_size),
          plan.answer_key(), 0);
  transmit(lane);
}

void DatagramChannel::take_turn(Lane lane) {
  if (!lane_states_.is_open(lane)) return;
  const bool may_write = write(lane);
  const bool listens = !plan_.lanes[lane].initiator || plan_.protocol.timed;
  const int count = listens ? incoming_.receive(ports_[lane].socket) : 0;
  const int error = count < 0 ? errno : EAGAIN;
  if (count > 0) {
    reader_ = lane;
    trains_ = count;
  }
  if (!is_passing(error)) {
    lane_states_.fail_in_call(lane, error);
  } else if (count > 0 || may_write || error != EAGAIN) {
    ready_.enqueue(lane);
  } else {
    ready_.rest(lane);
  }
}

bool DatagramChannel::gather() {
  trains_ = 0;
  ready_.serve(1, [this](Lane lane) { take_turn(lane); });
  return trains_ > 0 || !senders_.empty();
}

std::int64_t DatagramChannel::take(const IncomingBatch::Train& train, std::size_t at) {
  const auto datagram =
      train.data.subspan(at, std::min(train.datagram_size, train.data.size() - at));
  if (datagram.size() < sizeof(Stamp)) return -1;
  Stamp stamp{};
  std::memcpy(&stamp, datagram.data(), sizeof stamp);
  Port& port = ports_[reader_];
  const LanePlan& plan = plan_.lanes[reader_];
  const auto sequence = widen_sequence(stamp.sequence, 32, port.next_heard);
  if (sequence < 0) return -1;
  if (at == 0 && !plan.initiator) note_reception(train, stamp, sequence);
  port.next_heard = std::max(port.next_heard, sequence + 1);

  const MessageSpec& spec = plan.messages.spec(sequence);
  const auto size = plan.initiator ? std::max(spec.answer_size, udp_stamp_size) : spec.size;
  if (!plan_.protocol.validate) return std::ssize(datagram) == size ? sequence : -1;
  ValidationResult& validation = stats_.lanes[reader_].validation;
  validation.compare(sequence, ValidationResult::Flaw::length, size, datagram.size());
  validation.check(sequence, key_with(plan.initiator ? plan.answer_key() : plan.key, stamp),
                   sequence, size, datagram.subspan(sizeof stamp), sizeof stamp);
  if (!plan.initiator) validation.checked_bytes += udp_stamp_size;
  return sequence;
}

void DatagramChannel::note_reception(const IncomingBatch::Train& train, Stamp stamp,
                                     std::int64_t sequence) {
  Port& port = ports_[reader_];
  // The kernel counts a dropped train once, so the gap before this datagram has to say how long it
  // was.
  if (const std::int64_t drops = train.drops - std::exchange(port.drops_seen, train.drops);
      drops > 0) {
    port.reception.socket_drops +=
        std::clamp(sequence - port.next_heard, drops, drops * port.longest_train);
  }
  if (!train.arrived) return;
  // The two clocks need not agree, since only the change counts.
  const std::uint32_t transit = static_cast<std::uint32_t>(*train.arrived) - stamp.sent_ns;
  if (const auto last = std::exchange(port.last_transit, transit)) {
    port.reception.jitter_ns +=
        std::abs(static_cast<double>(static_cast<std::int32_t>(transit - *last)));
    ++port.reception.jitter_samples;
  }
}

/// Drops after the last arrival were attached to no datagram.
DatagramChannel::Reception DatagramChannel::reception(Lane lane) const {
  const Port& port = ports_[lane];
  Reception reception = port.reception;
  if (const auto memory = get_option<std::array<std::uint32_t, SK_MEMINFO_VARS>>(
          port.socket, SOL_SOCKET, SO_MEMINFO)) {
    reception.socket_drops += ((*memory)[SK_MEMINFO_DROPS] - port.drops_seen) * port.longest_train;
  }
  return reception;
}

}  // namespace fabricmark
