#pragma once

#include "traffic/measure/latency_series.hpp"
#include "traffic/measure/sequence_watch.hpp"
#include "traffic/measure/validation_result.hpp"
#include "traffic/per_op/worker_plan.hpp"

namespace fabricmark {

struct LaneStats {
  /// The lane counted its last operation at this time.
  std::optional<Nanos> finished;
  std::optional<Nanos> last_answer;
  std::uint32_t most_per_completion = 1;
  // These count only inside the window.
  std::int64_t due_ops = 0;
  std::int64_t posted_ops = 0;
  std::int64_t times_last = 0;
  Nanos waited_for = 0;
  std::int64_t times_given_up = 0;

  std::int64_t processing_drops = 0;
  ValidationResult validation;
};

/// What one worker notes beside its meter. The main thread reads it once the worker has ended, and
/// only `series` before.
struct WorkerStats {
  WorkerStats(const WorkerPlan& worker_plan, std::int64_t backlog_intervals);

  /// Times an operation that was due inside the window.
  void time(const LanePlan& lane, std::uint32_t kind, Nanos span, std::int64_t count,
            bool finished) {
    from_due[kind].add(span, count, finished);
    if (by_flow.empty()) return flow_moments[lane.flow].add(span, count, finished);
    by_flow[lane.flow].add(span, count, finished);
  }

  std::vector<LaneStats> lanes;
  /// The target of a lossy transport has one for each lane.
  std::vector<SequenceWatch> sequences;
  // These are by kind of message.
  std::vector<std::int64_t> operations;
  std::vector<Histogram> from_due;
  std::vector<Histogram> from_post;
  // Only one of these two is filled, by flow.
  std::vector<Histogram> by_flow;
  std::vector<Histogram::Moments> flow_moments;
  Histogram iterations;
  std::optional<LatencySeries> series;
};

}  // namespace fabricmark
