#include "traffic/measure/engine_records.hpp"

#include <map>

#include "model/workload_settings.hpp"

namespace fabricmark {

namespace {

void add_kinds(EngineRecords& details, const std::deque<WorkerLanes>& workers,
               const Protocol& protocol, const EngineSetup& setup) {
  for (std::size_t kind = 0; kind < protocol.steps.size(); ++kind) {
    const MessageSpec& step = protocol.steps[kind];
    std::int64_t ops = 0;
    Histogram from_due;
    Histogram from_post;
    for (const WorkerLanes& worker : workers) {
      const WorkerStats& stats = *worker.stats;
      ops += stats.operations[kind];
      if (!stats.from_due.empty()) from_due.merge(stats.from_due[kind]);
      if (!stats.from_post.empty()) from_post.merge(stats.from_post[kind]);
    }
    if (ops > 0 && !setup.workload.settings.mix.empty())
      details.operations.push_back(
          {.rank = setup.rank, .op = step.op, .size = step.size, .ops = ops});
    add_latency_rows(details,
                     {.rank = setup.rank, .op = step.op, .size = step.size, .timed = Timed::due},
                     from_due);
    add_latency_rows(details,
                     {.rank = setup.rank, .op = step.op, .size = step.size, .timed = Timed::post},
                     from_post);
  }
}

void add_peers(EngineRecords& details, const std::deque<WorkerLanes>& workers, Rank rank) {
  std::map<Rank, Histogram> flows;
  for (const WorkerLanes& worker : workers) {
    const WorkerStats& stats = *worker.stats;
    add_latency_rows(details, {.rank = rank, .timed = Timed::iteration}, stats.iterations);
    const auto& lanes = worker.worker_plan->lanes;
    for (std::size_t lane = 0; lane < lanes.size(); ++lane) {
      const LanePlan& plan = lanes[lane];
      if (const LaneStats& notes = stats.lanes[lane];
          notes.times_last > 0 || notes.times_given_up > 0) {
        details.waits.push_back({0, 0, rank, plan.peer, notes.times_last,
                                 to_microseconds(notes.waited_for), notes.times_given_up});
      }
      if (lane > 0 && lanes[lane - 1].flow == plan.flow) continue;
      if (!stats.by_flow.empty()) flows[plan.peer].merge(stats.by_flow[plan.flow]);
      if (!stats.flow_moments.empty()) flows[plan.peer].add_moments(stats.flow_moments[plan.flow]);
    }
  }
  for (const auto& [peer, histogram] : flows)
    add_latency_rows(details, {.rank = rank, .peer = peer}, histogram);
}

}  // namespace

void add_latency_rows(EngineRecords& details, const LatencyKey& key, const Histogram& histogram) {
  if (histogram.moments().count == 0) return;
  details.latencies.push_back({key, figures_of(histogram)});
  histogram.for_each_bucket([&](int bucket, std::int64_t count) {
    details.histograms.push_back(
        {key, Histogram::start_of(bucket), Histogram::start_of(bucket + 1), count});
  });
}

EngineRecords engine_records_of(const std::deque<WorkerLanes>& workers, const Protocol& protocol,
                                const EngineSetup& setup) {
  EngineRecords details;
  if (protocol.plain) return details;
  add_kinds(details, workers, protocol, setup);
  add_peers(details, workers, setup.rank);
  return details;
}

}  // namespace fabricmark
