#pragma once

#include <atomic>
#include <functional>

#include "traffic/measure/busy_time.hpp"
#include "traffic/measure/meter.hpp"

namespace fabricmark {

/// What the main thread tells a worker.
enum class WorkerCommand { work, senders_done, abandon };

/// All that a worker's loop needs for one window, besides its link.
struct WorkerContext {
  WorkerContext(const Timeline& agreed, LaneStates& lane_states, std::vector<std::uint32_t> columns,
                Nanos backlog)
      : timeline(agreed), lanes(lane_states), meter(agreed, std::move(columns), backlog) {}

  /// Has a loop whose load is held count another window. Only the worker may call it.
  void restart(const Timeline& next, Nanos now) {
    timeline = next;
    meter.restart(next);
    busy_time = {};
    started_at = std::max(now, next.traffic_starts());
    stopped_at = paused = 0;
  }

  Timeline timeline;
  LaneStates& lanes;
  Meter meter;
  BusyTime busy_time;
  Nanos flow_timeout{};
  /// The worker has no core to itself.
  bool yields{};
  /// A receiver ends when it has heard nothing for this long. Lost messages are not
  /// acknowledged, so a sender that has drained may still have some on the way.
  Nanos linger{};

  std::atomic<WorkerCommand> command = WorkerCommand::work;
  /// The loop last showed at this time that it is running.
  std::atomic<Nanos> heartbeat = 0;
  /// All that it initiated has arrived or been given up.
  std::atomic<bool> drained = false;
  /// A plain loop goes on after its cool-down while this is set.
  std::atomic<bool> holds_load = false;
  /// Such a loop calls this once its cool-down has ended, and then clears it.
  std::atomic<const std::function<void()>*> request = nullptr;

  Nanos started_at{};
  Nanos stopped_at{};
  /// The loop missed this much of the window, as far as its late housekeeping shows.
  Nanos paused{};
};

}  // namespace fabricmark
