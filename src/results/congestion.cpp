#include "results/congestion.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/units.hpp"
#include "model/case.hpp"

namespace fabricmark {
namespace {

/// A flow that is held up takes few samples, so pooling them would hide it. As in GPCNeT, whose
/// ranks all take the same number, each flow here has the same weight.
VictimFigures weigh_flows_equally(const WorkloadTally& workload) {
  // So large a weight makes the rounding of each bucket's share negligible.
  std::int64_t weight_of_a_flow = 0;
  for (const FlowDetail& flow : workload.details)
    weight_of_a_flow = std::max(weight_of_a_flow, 1000 * flow.latency.moments().count);
  const LatencyFigures pooled = workload.latency(Timed::due);
  Histogram weighted;
  std::vector<double> means;
  bool has_all_buckets = true;
  for (const FlowDetail& flow : workload.details) {
    const Histogram::Moments& moments = flow.latency.moments();
    if (moments.count == 0) continue;
    const auto count = static_cast<double>(moments.count);
    means.push_back(moments.sum / count);
    if (!flow.latency.percentile(1)) {
      has_all_buckets = false;
      weighted.add(std::llround(means.back()), weight_of_a_flow);
      continue;
    }
    const double scale = static_cast<double>(weight_of_a_flow) / count;
    flow.latency.for_each_bucket([&](int bucket, std::int64_t times) {
      const std::int64_t weight = std::llround(scale * static_cast<double>(times));
      weighted.add_moments({.count = weight, .least = moments.least, .most = moments.most});
      weighted.add_to_bucket(bucket, weight);
    });
  }
  if (means.empty()) return {true, pooled.mean_us, pooled.p99_us};
  const double mean =
      std::accumulate(means.begin(), means.end(), 0.0) / static_cast<double>(means.size());
  const auto p99_us = figures_of(weighted).p99_us;
  // A flow without buckets stands at its mean, so only the pooled samples show its tail.
  return {true, mean / 1e3, has_all_buckets ? p99_us : std::max(p99_us, pooled.p99_us)};
}

/// A job that did not finish alone gives nothing to compare with.
ImpactRecord impact_on_job(const WorkloadRecord& victim, const VictimFigures& alone,
                           const VictimFigures& loaded) {
  ImpactRecord row{victim.case_id, victim.workload, completion_figure, "us"};
  if (!alone.is_lower_bound) row.alone = alone.completion;
  row.loaded = loaded.completion;
  row.is_lower_bound = loaded.is_lower_bound;
  if (row.alone > 0) row.impact = *row.loaded / *row.alone;
  return row;
}

}  // namespace

VictimFigures victim_figures(const WorkloadTally& workload, bool lockstep) {
  if (workload.job.is_measured()) {
    const JobFigures job = workload.job.figures();
    return {.timed = true,
            .completion = 1e6 * job.completion_seconds.value_or(0),
            .is_lower_bound = job.completion_is_lower_bound};
  }
  if (lockstep) {
    const LatencyFigures latency = workload.latency(Timed::iteration);
    return {true, latency.mean_us, latency.p99_us};
  }
  if (workload.record.measure != Measure::bandwidth) return weigh_flows_equally(workload);
  std::vector<double> rates;
  workload.for_each_stream(true, [&](const StreamResult& stream) {
    if (stream.gbps || stream.status == FlowStatus::starved)
      rates.push_back(stream.gbps.value_or(0));
  });
  if (rates.empty()) return {};
  std::ranges::sort(rates);
  return {false,
          std::accumulate(rates.begin(), rates.end(), 0.0) / static_cast<double>(rates.size()),
          rates[rates.size() / 100]};
}

bool outlasted_its_congestors(const CaseTally& tally, const Case& asked,
                              const WorkloadTally& victim) {
  constexpr double least_overlap = 0.9;
  const auto settings_of = [&](const WorkloadTally& each) -> const WorkloadSettings& {
    return asked.workloads.at(each.record.workload).settings;
  };
  const auto end_of = [&](const WorkloadTally& each) {
    if (!each.job.is_measured()) return tally.windows().back().seconds;
    return to_seconds(settings_of(each).load.start_delay) +
           each.job.figures().completion_seconds.value_or(0);
  };
  if (!tally.record().baseline || !settings_of(victim).victim || tally.windows().empty())
    return false;
  const double begin = to_seconds(settings_of(victim).load.start_delay);
  std::optional<double> congested_until;
  for (const WorkloadTally& each : tally.workloads()) {
    if (!settings_of(each).victim)
      congested_until = std::max(congested_until.value_or(0), end_of(each));
  }
  return congested_until && *congested_until - begin < least_overlap * (end_of(victim) - begin);
}

std::vector<ImpactRecord> impacts_on(const WorkloadRecord& victim, const VictimFigures& alone,
                                     const VictimFigures& loaded) {
  if (loaded.completion) return {impact_on_job(victim, alone, loaded)};
  const bool timed = alone.timed || loaded.timed;
  std::vector<ImpactRecord> rows;
  for (const auto& [name, figure] :
       {std::pair("mean", &VictimFigures::mean), {"p99", &VictimFigures::p99}}) {
    ImpactRecord& row =
        rows.emplace_back(ImpactRecord{victim.case_id, victim.workload, name, timed ? "us" : "Gb/s",
                                       alone.*figure, loaded.*figure});
    if (row.alone > 0 && row.loaded > 0)
      row.impact = timed ? *row.loaded / *row.alone : *row.alone / *row.loaded;
  }
  return rows;
}

}  // namespace fabricmark
