// This folder is the loop of a job: it starts each transfer when it is due, cuts it into chunks,
// and passes on the signals of triggers. This header says what it needs of a transport.
#pragma once

#include <concepts>
#include <cstdint>

#include "model/job.hpp"
#include "traffic/lanes.hpp"

namespace fabricmark {

inline constexpr TransferId no_transfer = -1;

/// A piece of a transfer. The loop also sends empty ones, to time a round trip.
struct Chunk {
  std::uint32_t size{};
  /// It names its transfer only if the target must hear of its arrival.
  TransferId announces = no_transfer;
};

/// A signal on its way to a trigger's home, or the home's word that a count has been reached.
struct Notice {
  TriggerId trigger{};
  /// This is the count that has been reached, or zero in a signal.
  std::int32_t signals{};
  /// The end of this transfer gave the signal, or the last of them.
  TransferId by{};
};

/// What a chunk channel reports. On an initiator's lane:
///   sent(lane, count)      its oldest `count` chunks or notices are known to have arrived, and
///                          under validation the chunks have been checked
///   unblocked(lane)        it accepts more, after it had said that it would not
/// On a target's:
///   arrived(lane, chunk)   all of a chunk has come. A channel may keep quiet about one that
///                          announces nothing, unless the protocol has `target_counts`
///   noticed(lane, notice)  a notice has come
/// The listener does not call the channel from any of these.
struct ChunkListener {
  void sent(Lane, std::uint32_t) {}
  void unblocked(Lane) {}
  void arrived(Lane, Chunk) {}
  void noticed(Lane, const Notice&) {}
};

/// One worker's lanes in a job, of which some initiate and some are targets. A lane carries either
/// chunks or, if its plan has `for_notices`, notices, and keeps their order. A channel stamps and
/// checks payloads, records a lane's failure in the LaneStates, and never blocks on one.
///
/// The loop stages on one open lane at a time, and at most the plan's `batch` before a flush. It
/// keeps at most the plan's `depth` in flight on a lane.
template <class C>
concept ChunkChannel = requires(C channel, ChunkListener listener, Lane lane, Chunk chunk,
                                const Notice& notice, bool yields, Nanos patience) {
  /// Takes what has happened, with the least work, so that the clock can be read at once.
  { channel.gather() } -> std::same_as<bool>;
  channel.deliver(listener);
  /// Says whether the lane would take a batch. One that only `depth` limits always does.
  { channel.accepts(lane) } -> std::same_as<bool>;
  channel.stage(lane, chunk);
  channel.stage(lane, notice);
  channel.flush(lane);
  /// Says whether the lane moved since the last call, though it completed nothing.
  { channel.made_progress(lane) } -> std::same_as<bool>;
  /// May wait for `patience`, or for a millisecond if that is less.
  channel.idle(yields, patience);
};

}  // namespace fabricmark
