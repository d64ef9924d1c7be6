#pragma once

#include <concepts>
#include "traffic/lanes.hpp"
#include "traffic/per_op/protocol.hpp"
#include "traffic/timeline.hpp"

namespace fabricmark {

/// What a channel reports. On an initiator's lane:
///   sent(lane, count)                its oldest `count` operations have completed locally
///   answered(lane, sequence, probe)  the reply to an operation, or to a probe, has come
/// On a target's:
///   arrived(lane, sequence)          a message has come, and has been checked if it is to be
struct ChannelListener {
  void sent(Lane, std::uint32_t) {}
  void answered(Lane, std::int64_t, bool) {}
  void arrived(Lane, std::int64_t) {}
};

/// One worker's lanes, with each message apart. A channel stamps and checks payloads, records a
/// lane's failure in the LaneStates, and never blocks on one.
template <class C>
concept Channel = requires(C channel, ChannelListener listener, Lane lane, std::int64_t sequence,
                           std::span<const std::uint32_t> kinds, bool yields, Nanos patience) {
  /// Takes what has happened, with the least work, so that the clock can be read at once.
  { channel.gather() } -> std::same_as<bool>;
  channel.deliver(listener);
  /// Prepares the lane's next operations, from `sequence` on. Only one lane has any staged at a
  /// time.
  channel.stage(lane, sequence, kinds);
  channel.flush(lane);
  channel.answer(lane, sequence);
  /// Asks for a reply that proves that all up to `sequence` has been checked or lost.
  channel.probe(lane, sequence);
  /// Nothing is in flight and no more will come: close the lane once all has arrived.
  channel.finish(lane);
  { channel.made_progress(lane) } -> std::same_as<bool>;
  /// May wait for `patience`, or for a millisecond if that is less.
  channel.idle(yields, patience);
};

/// Returns how long a worker may sleep and still be awake when an operation is due.
constexpr Nanos safe_sleep(Nanos patience) {
  return std::clamp<Nanos>(patience - 200 * microsecond, 0, millisecond);
}

/// Tells whether an instant lies inside the measured window.
class WindowBounds {
 public:
  explicit WindowBounds(const Timeline& timeline)
      : opens_(timeline.opens), closes_(timeline.closes()) {}
  bool contain(Nanos instant) const { return instant >= opens_ && instant < closes_; }
  /// Counts those that lie inside. They are in rising order, and there is at least one.
  std::int64_t count(std::span<const Nanos> instants) const {
    if (contain(instants.front()) && contain(instants.back())) return std::ssize(instants);
    return std::ranges::count_if(instants, [this](Nanos each) { return contain(each); });
  }

 private:
  Nanos opens_;
  Nanos closes_;
};

}  // namespace fabricmark
