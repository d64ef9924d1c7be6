#include "traffic/measure/worker_stats.hpp"

namespace fabricmark {

Ledger::Ledger(const Brief& brief, std::int64_t backlog_intervals)
    : lanes(brief.lanes.size()), operations(brief.protocol.steps.size()) {
  const Protocol& protocol = brief.protocol;
  if (protocol.lossy && !brief.lanes.front().initiator) sequences.resize(lanes.size());
  if (protocol.lockstep) iterations.reserve_all();
  const bool times = protocol.timed && brief.lanes.front().initiator;
  if (times || protocol.lockstep) series.emplace(backlog_intervals);
  if (!times) return;

  const std::size_t flows = brief.lanes.back().flow + 1;
  from_due.resize(operations.size());
  if (protocol.paced) from_post.resize(operations.size());
  if (brief.flow_histograms) {
    by_flow.resize(flows);
  } else {
    flow_moments.resize(flows);
  }
  for (auto* histograms : {&from_due, &from_post, &by_flow}) {
    for (Histogram& histogram : *histograms) histogram.reserve_all();
  }
}

}  // namespace fabricmark
