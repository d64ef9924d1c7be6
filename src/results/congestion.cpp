#include "results/congestion.hpp"

#include <algorithm>
#include <numeric>

namespace fabricmark {

VictimFigures victim_figures(const WorkloadTally& workload, bool lockstep) {
  if (lockstep || workload.record.measure != Measure::bandwidth) {
    const LatencyFigures latency = workload.latency(lockstep ? Timed::iteration : Timed::due);
    return {true, latency.mean_us, latency.p99_us};
  }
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

std::vector<ImpactRecord> impacts_on(const WorkloadRecord& victim, const VictimFigures& alone,
                                     const VictimFigures& loaded) {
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
