#include "traffic/measure/worker_stats.hpp"

namespace fabricmark {

WorkerStats::WorkerStats(const WorkerPlan& worker_plan, std::int64_t backlog_intervals)
    : lanes(worker_plan.lanes.size()), operations(worker_plan.protocol.specs.size()) {
  const Protocol& protocol = worker_plan.protocol;
  if (protocol.lossy && !worker_plan.lanes.front().initiator) sequences.resize(lanes.size());
  if (protocol.lockstep) iterations.reserve_all();
  const bool times = protocol.timed && worker_plan.lanes.front().initiator;
  if (times || protocol.lockstep) series.emplace(backlog_intervals);
  if (!times) return;

  const std::size_t flows = worker_plan.lanes.back().flow + 1;
  from_due.resize(operations.size());
  if (protocol.paced) from_post.resize(operations.size());
  if (worker_plan.flow_histograms) {
    by_flow.resize(flows);
  } else {
    flow_moments.resize(flows);
  }
  for (auto* histograms : {&from_due, &from_post, &by_flow}) {
    for (Histogram& histogram : *histograms) histogram.reserve_all();
  }
}

}  // namespace fabricmark
