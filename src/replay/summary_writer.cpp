#include "replay/summary_writer.hpp"

#include "results/summary.hpp"

namespace fabricmark {
namespace {

/// They are left out where `flows` says the same, since each ran in one window and none was timed.
void store_flows(const WorkloadTally& workload, const SummaryKey& key, ResultWriter& file) {
  constexpr std::size_t flows_per_piece = 65536;
  std::int64_t rows = 0;
  for (const TotalRecord& window : workload.windows) rows += window.flows;
  if (rows == std::ssize(workload.flows) && workload.record.measure == Measure::bandwidth) return;
  std::vector<FlowSummary> piece;
  for (const FlowTotal& flow : workload.flows) {
    static_cast<SummaryKey&>(piece.emplace_back(summarise(workload, flow))) = key;
    if (piece.size() < flows_per_piece) continue;
    file.append(piece);
    file.keep_alive();
    piece.clear();
  }
  file.append(piece);
}

std::vector<BucketSummary> bucket_summaries(const WorkloadTally& workload, const SummaryKey& key) {
  std::map<Timed, Histogram> all_kinds;
  for (const auto& [kind, histogram] : workload.latencies) all_kinds[kind.first].merge(histogram);
  std::vector<BucketSummary> rows;
  for (const auto& each : all_kinds) {
    each.second.for_each_bucket([&](int at, std::int64_t count) {
      rows.push_back(
          {key, each.first, Histogram::start_of(at), Histogram::start_of(at + 1), count});
    });
  }
  return rows;
}

std::vector<StreamSummary> stream_summaries(const WorkloadTally& workload, const SummaryKey& key) {
  std::vector<StreamSummary> rows;
  for (const CopyRecord& copy : workload.gpus.copies())
    rows.push_back({key, copy.rank, copy.from, copy.to, copy.status, copy.cause, copy.gbps});
  const auto slowest = std::ranges::min_element(
      rows, {}, [](const StreamSummary& each) { return each.gbps.value_or(INFINITY); });
  if (slowest != rows.end()) slowest->slowest = slowest->gbps.has_value();
  const auto group = workload.gpus.slowest_group();
  for (const CollectiveRecord& each : workload.gpus.members()) {
    rows.push_back({key,
                    each.rank,
                    {},
                    {},
                    each.status,
                    each.cause,
                    each.bus_gbps,
                    group && group->slowest == each.rank});
  }
  return rows;
}

}  // namespace

void store_summaries(const CaseTally& tally, ResultWriter& file) {
  if (tally.windows().empty() || std::ssize(tally.windows()) < tally.record().planned_windows)
    return;
  for (const WorkloadTally& workload : tally.workloads()) {
    const WorkloadSummary& summary = tally.summary(workload);
    const SummaryKey& key = summary;
    file.append(std::vector<WorkloadFigures>{summary});
    file.append(summary.endpoints);
    file.append(summary.hosts);
    for (const RepeatTotal& each : workload.repeats)
      file.append<RepeatSummary>({{key, each.gbps(), each.latency.p50_us, each.latency.p99_us}});
    file.append(bucket_summaries(workload, key));
    file.append(stream_summaries(workload, key));
    store_flows(workload, key, file);
    if (!workload.job.is_measured()) continue;
    file.append(std::vector{workload.job.figures(key)});
    file.append(workload.job.size_classes(key));
    file.append(workload.job.chain_ends(key));
  }
}

}  // namespace fabricmark
