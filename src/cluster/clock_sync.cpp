#include "cluster/clock_sync.hpp"

#include <algorithm>
#include <array>

#include "cluster/collectives.hpp"
#include "host/machine.hpp"

namespace fabricmark {
namespace {

constexpr int trips_per_reading = 16;
constexpr Nanos shortest_lead = 4 * millisecond;

ClockReading answer_parent(Messenger& messenger) {
  const Rank parent = parent_of(messenger.rank());
  messenger.send(parent, clock_identity());
  for (int trip = 0; trip < trips_per_reading; ++trip) {
    messenger.receive(parent);
    messenger.send(parent, pack(monotonic_now()));
  }
  return unpack<ClockReading>(messenger.receive(parent));
}

void read_child(Messenger& messenger, Rank child, const ClockReading& own) {
  const auto identity = messenger.receive(child);
  std::array<RoundTrip, trips_per_reading> trips;
  for (RoundTrip& trip : trips) {
    trip.sent = monotonic_now();
    messenger.send(child, {});
    trip.theirs = unpack<Nanos>(messenger.receive(child));
    trip.returned = monotonic_now();
  }
  ClockReading reading = read_other_clock(trips);
  // Ranks of one host read one clock. The trips only confirm it.
  if (!identity.empty() && identity == clock_identity() &&
      std::abs(reading.offset) <= reading.uncertainty) {
    reading.offset = reading.uncertainty = 0;
  }
  reading.offset += own.offset;
  reading.uncertainty += own.uncertainty;
  messenger.send(child, pack(reading));
}

}  // namespace

ClockReading compare_clocks(Messenger& messenger) {
  const ClockReading own =
      messenger.rank() == 0 ? ClockReading{monotonic_now(), 0, 0} : answer_parent(messenger);
  const auto children = children_of(messenger.rank(), messenger.size());
  std::for_each(children.rbegin(), children.rend(),
                [&](Rank child) { read_child(messenger, child, own); });
  return own;
}

Nanos agree_on_instant(Messenger& messenger, Nanos preparation) {
  any_rank(messenger, false);
  // The second barrier shows how long the instant will take to reach the last rank.
  const Nanos before = monotonic_now();
  any_rank(messenger, false);
  const Nanos now = monotonic_now();
  const Nanos lead = std::clamp(preparation / 3, shortest_lead, longest_lead);
  return broadcast(messenger, now + lead + 3 * (now - before));
}

}  // namespace fabricmark
