#pragma once

#include "traffic/measure/worker_stats.hpp"
#include "traffic/per_op/channel.hpp"
#include "traffic/worker/worker_context.hpp"

namespace fabricmark {

/// Follows one rank's iterations: which lanes it still waits for, how long an iteration took, and
/// which peer was last. It sends nothing itself.
class IterationTracker {
 public:
  IterationTracker(const WorkerPlan& worker_plan, const WorkerContext& context, WorkerStats& stats);

  /// Ends the current iteration and starts the next. Returns false if none is to come.
  bool begin_next(Nanos now);
  /// The lane has now finished `count` iterations.
  void reach(Lane lane, std::int64_t count, Nanos now);
  /// Stops waiting for lanes that have failed. One that is only overdue has not: its peer may
  /// itself be waiting for a dead one. It is left out until it catches up.
  void poll(Nanos now);
  /// The time is up.
  void stop(Nanos now);

  bool is_over() const { return over_; }
  bool is_complete() const { return !over_ && peers_missing_ == 0; }
  /// Returns the iterations for which this rank has all its data.
  std::int64_t received() const { return over_ ? INT64_MAX : begun_ - (data_missing_ > 0 ? 1 : 0); }

 private:
  struct LaneState {
    /// The first lane to or from a peer holds the counts for that peer.
    Lane first_of_peer{};
    std::uint32_t lanes_missing = 0;
    std::int64_t count = 0;
    bool awaited = false;
  };

  void cross_off(Lane lane, Nanos now);
  void time(Nanos now, bool finished);

  const WorkerPlan& plan_;
  const WorkerContext& context_;
  WorkerStats& stats_;
  WindowBounds window_;
  std::vector<LaneState> lanes_;
  std::size_t peers_ = 0;
  std::size_t peers_missing_ = 0;
  std::size_t data_missing_ = 0;
  std::int64_t begun_ = 0;
  Nanos began_at_ = 0;
  Nanos alone_since_ = 0;
  bool whole_ = true;
  bool over_ = false;
};

}  // namespace fabricmark
