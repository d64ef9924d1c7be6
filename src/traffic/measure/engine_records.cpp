#include "traffic/measure/engine_records.hpp"

#include <map>

#include "model/workload_settings.hpp"

namespace fabricmark {

namespace {

void add_kinds(EngineRecords& records, const std::deque<WorkerLanes>& workers,
               const Protocol& protocol, const EngineSetup& setup) {
  for (std::size_t kind = 0; kind < protocol.specs.size(); ++kind) {
    const MessageSpec& spec = protocol.specs[kind];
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
      records.operations.push_back(
          {.rank = setup.rank, .op = spec.op, .size = spec.size, .ops = ops});
    add_latency_rows(records,
                     {.rank = setup.rank, .op = spec.op, .size = spec.size, .timed = Timed::due},
                     from_due);
    add_latency_rows(records,
                     {.rank = setup.rank, .op = spec.op, .size = spec.size, .timed = Timed::post},
                     from_post);
  }
}

void add_peers(EngineRecords& records, const std::deque<WorkerLanes>& workers, Rank rank) {
  std::map<Rank, Histogram> flows;
  for (const WorkerLanes& worker : workers) {
    const WorkerStats& stats = *worker.stats;
    add_latency_rows(records, {.rank = rank, .timed = Timed::iteration}, stats.iterations);
    const auto& lanes = worker.plan->lanes;
    for (std::size_t lane = 0; lane < lanes.size(); ++lane) {
      const LanePlan& plan = lanes[lane];
      if (const LaneStats& lane_stats = stats.lanes[lane];
          lane_stats.times_last > 0 || lane_stats.times_given_up > 0) {
        records.waits.push_back({0, 0, rank, plan.peer, lane_stats.times_last,
                                 to_microseconds(lane_stats.waited_for),
                                 lane_stats.times_given_up});
      }
      if (lane > 0 && lanes[lane - 1].flow == plan.flow) continue;
      if (!stats.by_flow.empty()) flows[plan.peer].merge(stats.by_flow[plan.flow]);
      if (!stats.flow_moments.empty()) flows[plan.peer].add_moments(stats.flow_moments[plan.flow]);
    }
  }
  for (const auto& [peer, histogram] : flows)
    add_latency_rows(records, {.rank = rank, .peer = peer}, histogram);
}

}  // namespace

void add_latency_rows(EngineRecords& records, const LatencyKey& key, const Histogram& histogram) {
  if (histogram.moments().count == 0) return;
  records.latencies.push_back({key, figures_of(histogram)});
  histogram.for_each_bucket([&](int bucket, std::int64_t count) {
    records.histograms.push_back(
        {key, Histogram::start_of(bucket), Histogram::start_of(bucket + 1), count});
  });
}

EngineRecords engine_records_of(const std::deque<WorkerLanes>& workers, const Protocol& protocol,
                                const EngineSetup& setup) {
  EngineRecords records;
  if (protocol.plain) return records;
  add_kinds(records, workers, protocol, setup);
  add_peers(records, workers, setup.rank);
  for (const WorkerLanes& worker : workers) {
    if (!worker.processing) continue;
    ProcessingRecord& row = records.processing.emplace_back(worker.processing->record());
    row.rank = setup.rank;
    for (Lane lane = 0; lane < worker.lane_states.size(); ++lane)
      row.arrived_bytes += worker.context->meter.in_window(lane).bytes;
  }
  return records;
}

}  // namespace fabricmark
