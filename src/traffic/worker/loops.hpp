#pragma once

// The timed loops of a plain workload, shared by every transport that has lanes. They allocate
// nothing, take no lock, make no virtual call, and read the clock once per poll that finds work.

#include <sched.h>

#include <algorithm>
#include <concepts>
#include <span>
#include <vector>

#include <utility>
#include "traffic/worker/worker_context.hpp"

namespace fabricmark {

/// One worker's lanes. A link records a lane's failure in the LaneStates, and never blocks on one.
template <class L>
concept Link = requires(L link, const Progress& progress, bool yields) {
  { link.poll() } -> std::same_as<std::span<const Progress>>;
  /// Offers again as much work as has just completed.
  link.refill(progress);
  /// Nothing completed. May wait for a millisecond at most.
  link.idle(yields);
};

template <class L>
concept SendingLink = Link<L> && requires(L link, Lane lane) {
  /// Puts the lane's first work in flight.
  link.load(lane);
  /// No more work will come: close the lane once what is in flight has arrived.
  link.unload(lane);
  /// Says whether the lane moved since the last call, though it completed nothing.
  { link.made_progress(lane) } -> std::same_as<bool>;
};

struct MonotonicClock {
  static Nanos now() { return monotonic_now(); }
  static void sleep(Nanos span) { sleep_for(span); }
};

/// A loop attends to the clock, stalls and the main thread at least this often.
inline constexpr Nanos housekeeping_period = 5 * millisecond;
/// Once the traffic has stopped, the main thread waits for the loop to end.
inline constexpr Nanos draining_period = 200 * microsecond;

/// Fails the lanes that have not moved for the flow timeout. It counts looks and not time, so a
/// worker that was kept off its core does not blame the network.
class StallWatch {
 public:
  StallWatch(Lane lanes, Nanos timeout) : entries_(lanes), period_(timeout / looks) {}

  template <class L>
  void look(L& link, WorkerContext& context, Nanos now) {
    if (now < next_look_) return;
    next_look_ = now + period_;
    for (Lane lane = 0; lane < context.lanes.size(); ++lane) {
      if (!context.lanes.is_open(lane)) continue;
      Entry& entry = entries_[lane];
      const std::int64_t bytes = context.meter.total(lane).bytes;
      entry.still = bytes != entry.bytes || link.made_progress(lane) ? 0 : entry.still + 1;
      entry.bytes = bytes;
      if (entry.still > looks) context.lanes.fail(lane, {.status = FlowStatus::stalled});
    }
  }

 private:
  static constexpr int looks = 20;
  struct Entry {
    std::int64_t bytes = 0;
    int still = 0;
  };
  std::vector<Entry> entries_;
  Nanos period_;
  Nanos next_look_ = 0;
};

/// Decides when a worker that receives, or has sent all, may end.
class DrainTimer {
 public:
  void note_arrival() { heard_ = true; }

  /// The loop asks this with its housekeeping.
  bool has_expired(const WorkerContext& context, Nanos now) {
    const bool over = context.command != WorkerCommand::work &&
                      (context.meter.timeline_over() || context.timeline.intervals.is_open_ended());
    if (std::exchange(heard_, false) || !over) quiet_since_ = now;
    return over && now - quiet_since_ >= context.linger;
  }

 private:
  bool heard_ = true;
  Nanos quiet_since_ = 0;
};

/// Sleeps until shortly before the agreed instant, then spins up to it.
template <class Clock>
void await_start(WorkerContext& context) {
  constexpr Nanos spin = 2 * millisecond;
  const Nanos start = context.timeline.traffic_starts();
  Nanos now = Clock::now();
  for (; now < start && context.command != WorkerCommand::abandon; now = Clock::now()) {
    context.heartbeat.store(now, std::memory_order_relaxed);
    if (start - now > spin) {
      Clock::sleep(std::min(start - now - spin, housekeeping_period));
    } else if (context.yields) {
      sched_yield();
    }
  }
  context.started_at = now;
}

/// Returns when the next housekeeping is due.
inline Nanos keep_time(WorkerContext& context, Nanos due, Nanos now) {
  const Nanos missed =
      std::min(now, context.timeline.closes()) - std::max(due, context.timeline.opens);
  // Workers that share cores must wait their turn, which is no pause.
  if (missed > (context.yields ? 50 * millisecond : millisecond)) context.paused += missed;
  context.meter.advance(now);
  context.busy_time.advance(context.timeline, now);
  context.heartbeat.store(now, std::memory_order_relaxed);
  if (context.meter.timeline_over()) return now + draining_period;
  return std::min(context.meter.next_edge(), now + housekeeping_period);
}

/// Does what the main thread asks between two windows of a held load, and returns when the next
/// housekeeping is due. That is soon, so that the next window can be agreed at short notice.
inline Nanos serve_request(WorkerContext& context, Nanos due, Nanos now) {
  if (!context.meter.timeline_over() || !context.holds_load) return due;
  if (const auto* request = context.request.load()) {
    (*request)();
    context.request = nullptr;
  }
  return now + 100 * microsecond;
}

template <class Clock, Link L>
void end_turn(L& link, WorkerContext& context, bool had_work, Nanos now) {
  if (had_work) return context.busy_time.note_work();
  link.idle(context.yields);
  context.busy_time.note_idle(now, Clock::now());
}

/// Keeps every lane loaded until the cool-down ends and no load is held, then waits for what is in
/// flight. In an open-ended window the link closes each lane after its last operation.
template <class Clock = MonotonicClock, SendingLink L>
void drive_sender(L& link, WorkerContext& context) {
  StallWatch stalls(context.lanes.size(), context.flow_timeout);
  const auto for_open_lanes = [&](auto&& act) {
    for (Lane lane = 0; lane < context.lanes.size(); ++lane) {
      if (context.lanes.is_open(lane)) act(lane);
    }
  };
  await_start<Clock>(context);
  for_open_lanes([&](Lane lane) { link.load(lane); });
  const bool is_open_ended = context.timeline.intervals.is_open_ended();
  DrainTimer ending;
  bool loaded = true;
  for (Nanos next_housekeeping = 0; loaded || !context.lanes.all_closed();) {
    const auto completed = link.poll();
    const Nanos now = Clock::now();
    if (now >= next_housekeeping) [[unlikely]] {
      if (context.command == WorkerCommand::abandon) return;
      next_housekeeping = keep_time(context, next_housekeeping, now);
      stalls.look(link, context, now);
      if (loaded && context.meter.timeline_over()) {
        if (context.stopped_at == 0) context.stopped_at = now;
        loaded = context.holds_load;
        if (!loaded) for_open_lanes([&](Lane lane) { link.unload(lane); });
      } else if (is_open_ended && context.lanes.all_closed()) {
        // Its samples go on while other senders work.
        context.drained = true;
        loaded = !ending.has_expired(context, now);
      }
      next_housekeeping = serve_request(context, next_housekeeping, now);
    }
    for (const Progress& progress : completed) {
      context.meter.count(progress, now);
      if (loaded && context.lanes.is_open(progress.lane)) link.refill(progress);
    }
    end_turn<Clock>(link, context, !completed.empty(), now);
  }
  if (is_open_ended) context.meter.close();
  context.drained = true;
}

/// Takes what arrives until every sender in the cluster has drained.
template <class Clock = MonotonicClock, Link L>
void drive_receiver(L& link, WorkerContext& context) {
  await_start<Clock>(context);
  DrainTimer ending;
  bool accepting = true;
  for (Nanos next_housekeeping = 0;;) {
    const auto completed = link.poll();
    if (completed.empty() && !accepting) break;
    const Nanos now = Clock::now();
    if (now >= next_housekeeping) [[unlikely]] {
      if (context.command == WorkerCommand::abandon) return;
      next_housekeeping = keep_time(context, next_housekeeping, now);
      accepting = accepting && !ending.has_expired(context, now);
      next_housekeeping = serve_request(context, next_housekeeping, now);
    }
    for (const Progress& progress : completed) {
      context.meter.count(progress, now);
      if (accepting && context.lanes.is_open(progress.lane)) link.refill(progress);
      ending.note_arrival();
    }
    end_turn<Clock>(link, context, !completed.empty(), now);
  }
  if (context.timeline.intervals.is_open_ended()) context.meter.close();
}

}  // namespace fabricmark
