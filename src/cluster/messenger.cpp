#include "cluster/messenger.hpp"

#include <fmt/core.h>
#include <mpi.h>
#include <sched.h>

#include <algorithm>
#include <array>
#include <bit>
#include <climits>
#include <list>
#include <utility>

#include "base/owned.hpp"
#include "base/units.hpp"
#include "cluster/head_link.hpp"
#include "cluster/tree.hpp"

namespace fabricmark {
namespace {

enum Tag { ordered_tag, pulse_tag, alarm_tag, first_swap_tag };
constexpr int swap_tags = 1000;

constexpr Nanos poll_period = 5 * millisecond;
constexpr Nanos pulse_period = 500 * millisecond;
/// A message that is already moving needs MPI to be called often.
constexpr Nanos transfer_sleep = 500 * microsecond;
constexpr Nanos idle_sleep = 5 * millisecond;

void check(int result) {
  if (result == MPI_SUCCESS) return;
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  MPI_Error_string(result, text.data(), &length);
  throw RunError(fmt::format("MPI failed: {}", text.data()));
}

struct Alarm {
  std::string message;
  std::vector<HostLoss> losses;

  static auto members(auto& self) { return std::tie(self.message, self.losses); }
};

/// On the way to its relay, `peer` is a message's receiver. From there on, it is its sender.
struct Relayed {
  Rank peer{};
  Bytes body;

  static auto members(auto& self) { return std::tie(self.peer, self.body); }
};

std::map<Rank, Bytes> empty_bundles(const std::vector<Rank>& receivers) {
  std::map<Rank, Bytes> bundles;
  for (const Rank receiver : receivers) bundles.try_emplace(receiver);
  return bundles;
}

/// Calls `take(Rank, Relayed)` for each message, with the rank that sent its bundle.
template <class Take>
void take_apart(std::map<Rank, Bytes> bundles, Take&& take) {
  for (auto each = bundles.begin(); each != bundles.end(); each = bundles.erase(each)) {
    for (std::string_view rest = each->second; !rest.empty();) {
      Relayed message;
      wire::get(rest, message);
      take(each->first, std::move(message));
    }
  }
}

struct PendingMessage {
  Rank peer;
  Bytes bytes;
  MPI_Request request = MPI_REQUEST_NULL;

  int size() const { return static_cast<int>(bytes.size()); }
  bool done() {
    int finished = 0;
    check(MPI_Test(&request, &finished, MPI_STATUS_IGNORE));
    return finished != 0;
  }
};

}  // namespace

/// MPI may use a buffer until its transfer ends, so they live here, where no exception frees them.
struct Messenger::Transfers {
  std::list<PendingMessage> sends;
  std::list<PendingMessage> pulses;
  std::list<PendingMessage> receives;

  static void begin_send(std::list<PendingMessage>& list, Rank to, int tag, Bytes bytes,
                         bool synchronous = false) {
    if (bytes.size() > INT_MAX)
      throw RunError("a message between ranks is over MPI's limit of 2 GiB; use fewer hosts");
    PendingMessage& transfer = list.emplace_back(PendingMessage{to, std::move(bytes)});
    check((synchronous ? MPI_Issend : MPI_Isend)(transfer.bytes.data(), transfer.size(), MPI_BYTE,
                                                 to, tag, MPI_COMM_WORLD, &transfer.request));
  }

  static bool all_done(std::list<PendingMessage>& list) {
    while (!list.empty() && list.front().done()) list.pop_front();
    return list.empty();
  }
};

Messenger::Messenger() : transfers_(std::make_unique<Transfers>()), last_polled_(monotonic_now()) {
  check(MPI_Comm_rank(MPI_COMM_WORLD, &rank_));
  check(MPI_Comm_size(MPI_COMM_WORLD, &size_));
  for (const Rank child : children_of(rank_, size_)) silence_[child] = 0;
  if (rank_ != 0) silence_[parent_of(rank_)] = 0;
}

Messenger::~Messenger() = default;

std::string Messenger::name(Rank rank) const {
  return names_ ? names_(rank) : fmt::format("rank {}", rank);
}

void Messenger::set_hosts(Strings hosts) {
  hosts_ = std::move(hosts);
  grid_.emplace(hosts_);
}

std::function<void()> Messenger::set_housekeeping(std::function<void()> housekeeping) {
  return std::exchange(housekeeping_, std::move(housekeeping));
}

/// Answers within microseconds at first, which the clock exchange needs, and then sleeps more and
/// more, to leave the cores to the workers.
template <class Done>
void Messenger::wait_until(Nanos longest_sleep, Done&& done) {
  const Nanos began = monotonic_now();
  while (!done()) {
    const Nanos waited = monotonic_now() - began;
    if (waited < 300 * microsecond) {
      sched_yield();
    } else {
      poll();
      sleep_for(std::min(waited / 8, longest_sleep));
    }
  }
}

void Messenger::send_and_wait(Rank to, Bytes message, bool synchronous) {
  Transfers::begin_send(transfers_->sends, to, ordered_tag, std::move(message), synchronous);
  wait_until(synchronous ? 2 * millisecond : transfer_sleep,
             [&] { return Transfers::all_done(transfers_->sends); });
}

void Messenger::send(Rank to, Bytes message) { send_and_wait(to, std::move(message), false); }
void Messenger::hand_over(Rank to, Bytes message) { send_and_wait(to, std::move(message), true); }

bool Messenger::try_receive(Rank& from, int tag, Bytes& message) {
  int found = 0;
  MPI_Message handle = MPI_MESSAGE_NULL;
  MPI_Status status;
  check(MPI_Improbe(from, tag, MPI_COMM_WORLD, &found, &handle, &status));
  if (found == 0) return false;
  int size = 0;
  check(MPI_Get_count(&status, MPI_BYTE, &size));
  from = status.MPI_SOURCE;
  auto& receives = transfers_->receives;
  const auto transfer = receives.insert(receives.end(), PendingMessage{from, Bytes(size, '\0')});
  check(MPI_Imrecv(transfer->bytes.data(), size, MPI_BYTE, &handle, &transfer->request));
  const Nanos began = monotonic_now();
  wait_until(transfer_sleep, [&] {
    if (transfer->done()) return true;
    if (monotonic_now() - began < 2 * timeout_) return false;
    note_silence(from);
    throw RankError(fmt::format(
        "{} stopped in the middle of a message to {}; check both hosts and the management "
        "network, and continue with --resume",
        name(from), name(rank_)));
  });
  message = std::move(transfer->bytes);
  receives.erase(transfer);
  return true;
}

Bytes Messenger::receive(Rank from) {
  Bytes message;
  wait_until(idle_sleep, [&] { return try_receive(from, ordered_tag, message); });
  return message;
}

/// Sends `outgoing` directly, and takes one message from each of `senders`.
std::map<Rank, Bytes> Messenger::send_and_receive(std::map<Rank, Bytes> outgoing,
                                                  const std::vector<Rank>& senders,
                                                  Nanos patience) {
  const int tag = first_swap_tag + swaps_++ % swap_tags;
  std::map<Rank, Bytes> incoming;
  incoming.insert(outgoing.extract(rank_));
  for (auto& [peer, bytes] : outgoing) {
    Transfers::begin_send(transfers_->sends, peer, tag, std::move(bytes));
    poll();
  }
  Nanos last_arrival = monotonic_now();
  wait_until(2 * millisecond, [&] {
    Bytes message;
    for (Rank from = MPI_ANY_SOURCE; try_receive(from, tag, message); from = MPI_ANY_SOURCE) {
      incoming[from] = std::move(message);
      last_arrival = monotonic_now();
    }
    if (Transfers::all_done(transfers_->sends) && incoming.size() == senders.size()) return true;
    // Pulses would have named a stalled peer by now, so it is the way to it that is broken.
    if (monotonic_now() - last_arrival < patience) return false;
    const auto unheard =
        std::ranges::find_if(senders, [&](Rank sender) { return !incoming.contains(sender); });
    throw RankError(fmt::format(
        "{} cannot reach {} over MPI; choose a network that joins all hosts with mpirun --mca "
        "btl_tcp_if_include INTERFACE",
        name(rank_), name(unheard != senders.end() ? *unheard : transfers_->sends.front().peer)));
  });
  return incoming;
}

std::map<Rank, Bytes> Messenger::exchange(std::map<Rank, Bytes> outgoing) {
  const RelayGrid& grid = grid_.value();
  // A relay cannot know who has something for it, so it gets a bundle from each, even an empty one.
  auto bundles = empty_bundles(grid.relays_of(rank_));
  for (auto& [peer, bytes] : outgoing)
    wire::put(bundles.at(grid.relay(rank_, peer)), Relayed{peer, std::exchange(bytes, {})});
  auto to_relay = send_and_receive(std::move(bundles), grid.senders_to(rank_), 2 * timeout_);

  const std::vector<Rank> column = grid.column_of(rank_);
  bundles = empty_bundles(column);
  take_apart(std::move(to_relay), [&](Rank sender, Relayed message) {
    wire::put(bundles.at(message.peer), Relayed{sender, std::move(message.body)});
  });
  // A relay that is itself kept waiting must speak first, since it knows which way is broken.
  auto arrived = send_and_receive(std::move(bundles), column, 3 * timeout_);

  std::map<Rank, Bytes> incoming;
  take_apart(std::move(arrived), [&](Rank /*relay*/, Relayed message) {
    incoming[message.peer] = std::move(message.body);
  });
  if (!std::ranges::equal(incoming, outgoing, [](auto& a, auto& b) { return a.first == b.first; }))
    throw RunError("two ranks disagree about a flow; run one build on every host");
  return incoming;
}

/// Waking for pulses costs the workers of a crowded host, so they are as rare as is safe.
Nanos Messenger::pulse_interval() const { return std::clamp(timeout_ / 8, pulse_period, second); }

/// The head is told too, since rank 0 may be the one that is lost.
void Messenger::note_loss(HostLoss loss, bool hearer_is_in_touch) {
  if (hearer_is_in_touch && loss.host != loss.peer) loss.sign = HostLoss::Sign::unheard;
  losses_.push_back(loss);
  tell_head(HeadEvent::silence, encode_loss(loss));
}

/// If we still hear a third host, it is not we who are cut off.
void Messenger::note_silence(Rank rank) {
  if (hosts_.empty()) return;
  const auto is_a_third_host = [&](const auto& neighbour) {
    const std::string& host = hosts_.at(neighbour.first);
    return neighbour.second < timeout_ / 2 && host != hosts_.at(rank) && host != hosts_.at(rank_);
  };
  note_loss({HostLoss::Sign::silent, hosts_.at(rank), hosts_.at(rank_)},
            std::ranges::any_of(silence_, is_a_third_host));
}

void Messenger::watch_neighbours(Nanos now) {
  // Time that we spent elsewhere, or suspended with the whole job, is not their silence.
  const Nanos listened = std::min(now - std::exchange(last_polled_, now), pulse_period);
  for (auto& [neighbour, silence] : silence_) silence += listened;
  Bytes message;
  for (Rank from = MPI_ANY_SOURCE; try_receive(from, pulse_tag, message); from = MPI_ANY_SOURCE) {
    silence_[from] = 0;
  }
  if (Rank from = MPI_ANY_SOURCE; rank_ == 0 && try_receive(from, alarm_tag, message)) {
    const auto alarm = unpack<Alarm>(message);
    // An alarm that came from another host shows that its sender is not cut off.
    for (const HostLoss& loss : alarm.losses)
      note_loss(loss, hosts_.at(from) != hosts_.at(0) && loss.host != hosts_.at(0));
    throw RankError(alarm.message);
  }
  for (const auto& [neighbour, silence] : silence_) {
    if (silence < timeout_) continue;
    // Neighbours that were lost together sent their last pulses at different moments.
    for (const auto& [other, lasted] : silence_) {
      if (lasted > timeout_ - pulse_interval() - pulse_period / 2) note_silence(other);
    }
    throw RankError(
        fmt::format("{} has been silent for {} as heard by {}, and either may be at fault; check "
                    "both hosts and "
                    "the management network, or raise --rank-timeout, and continue with --resume",
                    name(neighbour), format_duration(timeout_), name(rank_)));
  }
  Transfers::all_done(transfers_->pulses);
  if (now - last_pulse_ < pulse_interval()) return;
  last_pulse_ = now;
  for (const auto& [neighbour, silence] : silence_) {
    Transfers::begin_send(transfers_->pulses, neighbour, pulse_tag, {});
  }
}

void Messenger::poll() {
  const Nanos now = monotonic_now();
  if (polling_ || now - last_polled_ < poll_period) return;
  polling_ = true;
  const ScopeExit done([this] { polling_ = false; });
  watch_neighbours(now);
  if (rank_ == 0 && now >= next_head_pulse_) {
    next_head_pulse_ = now + head_pulse_period;
    promise_event(head_pulse_period);
  }
  if (housekeeping_) housekeeping_();
}

void Messenger::raise_alarm(const std::string& message) noexcept {
  // If rank 0 itself is stalled, all its children notice; they give up in turn, so only one speaks.
  const Nanos patience = 5 * second + std::bit_width(static_cast<unsigned>(rank_)) * second;
  const Nanos deadline = monotonic_now() + patience;
  try {
    Transfers::begin_send(transfers_->pulses, 0, alarm_tag, pack(Alarm{message, losses_}));
    while (monotonic_now() < deadline) {
      for (PendingMessage& transfer : transfers_->pulses) transfer.done();
      sleep_for(millisecond);
    }
  } catch (const std::exception&) {
    // MPI is broken too; the caller prints the first error itself.
  }
}

}  // namespace fabricmark
