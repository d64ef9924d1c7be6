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

/// One worker's lanes. A link records a lane's failure in the LaneBook, and never blocks on one.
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
  /// Whether the lane moved since the last call, though it completed nothing.
  { link.crept(lane) } -> std::same_as<bool>;
};

struct MonotonicClock {
  static Nanos now() { return monotonic_now(); }
  static void sleep(Nanos span) { sleep_for(span); }
};

/// How often a loop looks up from its link, at the least.
inline constexpr Nanos chore_period = 5 * millisecond;

/// Fails the lanes that have not moved for the flow timeout. It counts looks and not time, so a
/// worker that was kept off its core does not blame the network.
class StallWatch {
 public:
  StallWatch(Lane lanes, Nanos timeout) : entries_(lanes), period_(timeout / looks) {}

  template <class L>
  void look(L& link, Duty& duty, Nanos now) {
    if (now < next_look_) return;
    next_look_ = now + period_;
    for (Lane lane = 0; lane < duty.lanes.size(); ++lane) {
      if (!duty.lanes.is_open(lane)) continue;
      Entry& entry = entries_[lane];
      const std::int64_t bytes = duty.meter.total(lane).bytes;
      entry.still = bytes != entry.bytes || link.crept(lane) ? 0 : entry.still + 1;
      entry.bytes = bytes;
      if (entry.still > looks) duty.lanes.fail(lane, {.status = FlowStatus::stalled});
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

/// When a worker that receives may end.
class LastCall {
 public:
  void note_arrival() { heard_ = true; }

  /// Ask at each chore.
  bool has_come(const Duty& duty, Nanos now) {
    const bool over = duty.order != Order::work &&
                      (duty.meter.timeline_over() || duty.timeline.intervals.is_open_ended());
    if (std::exchange(heard_, false) || !over) quiet_since_ = now;
    return over && now - quiet_since_ >= duty.linger;
  }

 private:
  bool heard_ = true;
  Nanos quiet_since_ = 0;
};

/// Sleeps until shortly before the agreed instant, then spins up to it.
template <class Clock>
void await_start(Duty& duty) {
  constexpr Nanos spin = 2 * millisecond;
  const Nanos start = duty.timeline.traffic_starts();
  Nanos now = Clock::now();
  for (; now < start && duty.order != Order::abandon; now = Clock::now()) {
    duty.heartbeat.store(now, std::memory_order_relaxed);
    if (start - now > spin) {
      Clock::sleep(std::min(start - now - spin, chore_period));
    } else if (duty.yields) {
      sched_yield();
    }
  }
  duty.started_at = now;
}

/// Returns when the next chore is due.
inline Nanos keep_time(Duty& duty, Nanos due, Nanos now) {
  const Nanos missed = std::min(now, duty.timeline.closes()) - std::max(due, duty.timeline.opens);
  // Workers that share cores must wait their turn, which is no pause.
  if (missed > (duty.yields ? 50 * millisecond : millisecond)) duty.paused += missed;
  duty.meter.advance(now);
  duty.effort.advance(duty.timeline, now);
  duty.heartbeat.store(now, std::memory_order_relaxed);
  return std::min(duty.meter.next_edge(), now + chore_period);
}

template <class Clock, Link L>
void end_turn(L& link, Duty& duty, bool had_work, Nanos now) {
  if (had_work) return duty.effort.note_work();
  link.idle(duty.yields);
  duty.effort.note_idle(now, Clock::now());
}

/// Keeps every lane loaded until the cool-down ends, then waits for what is in flight.
template <class Clock = MonotonicClock, SendingLink L>
void drive_sender(L& link, Duty& duty) {
  StallWatch stalls(duty.lanes.size(), duty.flow_timeout);
  const auto for_open_lanes = [&](auto&& act) {
    for (Lane lane = 0; lane < duty.lanes.size(); ++lane) {
      if (duty.lanes.is_open(lane)) act(lane);
    }
  };
  await_start<Clock>(duty);
  for_open_lanes([&](Lane lane) { link.load(lane); });
  bool loaded = true;
  for (Nanos next_chore = 0; loaded || !duty.lanes.all_closed();) {
    const auto completed = link.poll();
    const Nanos now = Clock::now();
    if (now >= next_chore) [[unlikely]] {
      if (duty.order == Order::abandon) return;
      next_chore = keep_time(duty, next_chore, now);
      stalls.look(link, duty, now);
      if (loaded && duty.meter.timeline_over()) {
        loaded = false;
        duty.stopped_at = now;
        for_open_lanes([&](Lane lane) { link.unload(lane); });
      }
    }
    for (const Progress& progress : completed) {
      duty.meter.count(progress, now);
      if (loaded && duty.lanes.is_open(progress.lane)) link.refill(progress);
    }
    end_turn<Clock>(link, duty, !completed.empty(), now);
  }
  duty.drained = true;
}

/// Takes what arrives until every sender in the cluster has drained.
template <class Clock = MonotonicClock, Link L>
void drive_receiver(L& link, Duty& duty) {
  await_start<Clock>(duty);
  LastCall ending;
  bool accepting = true;
  for (Nanos next_chore = 0;;) {
    const auto completed = link.poll();
    if (completed.empty() && !accepting) return;
    const Nanos now = Clock::now();
    if (now >= next_chore) [[unlikely]] {
      if (duty.order == Order::abandon) return;
      next_chore = keep_time(duty, next_chore, now);
      accepting = accepting && !ending.has_come(duty, now);
    }
    for (const Progress& progress : completed) {
      duty.meter.count(progress, now);
      if (accepting && duty.lanes.is_open(progress.lane)) link.refill(progress);
      ending.note_arrival();
    }
    end_turn<Clock>(link, duty, !completed.empty(), now);
  }
}

}  // namespace fabricmark
