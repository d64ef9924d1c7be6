#include "results/comparison.hpp"

#include <algorithm>
#include <utility>

namespace fabricmark {
namespace {

ComparisonArm arm_of(const CaseTally& tally, const WorkloadTally& workload) {
  const auto& its = workload.record;
  ComparisonArm arm{its.case_id, its.workload,
                    tally.record().name + (tally.workloads().size() > 1 ? ", " + its.name : "")};
  const WorkloadSummary& summary = tally.summary(workload);
  for (const auto& [rank, placement] : tally.evidence().placements) {
    if (placement.far && workload.has_part(rank)) ++arm.far_ranks;
  }
  arm.processes = summary.processing_error.has_value();
  arm.processing_limited = summary.processing_limited;
  arm.is_latency = its.measure != Measure::bandwidth;
  // A flow that failed, or a job that was cut off, would pass for the cost of a placement.
  if (summary.failed_flows > 0 || workload.job.figures().completion_is_lower_bound) return arm;
  arm.figure = arm.is_latency ? summary.latency_us.p50 : summary.gbps;
  if (arm.processes && !arm.processing_limited) arm.figure.reset();
  // What arrived includes what went into a growing backlog.
  if (arm.processing_limited == true) arm.figure = summary.processed_gbps;
  std::vector<double> repeats;
  for (const RepeatTotal& repeat : workload.repeats) {
    if (const auto figure = arm.is_latency ? repeat.latency.p50_us : repeat.gbps())
      repeats.push_back(*figure);
  }
  if (repeats.size() > 1) {
    arm.least = std::ranges::min(repeats);
    arm.most = std::ranges::max(repeats);
  }
  return arm;
}

void compare(ComparisonArm& arm, const ComparisonArm& baseline) {
  arm.baseline = baseline.case_id;
  if (arm.case_id == baseline.case_id || !arm.figure || baseline.figure.value_or(0) <= 0) return;
  const double ratio = *arm.figure / *baseline.figure;
  arm.cost = arm.is_latency ? ratio - 1 : 1 - ratio;
  arm.crosses_sockets = arm.far_ranks > baseline.far_ranks;
  if (arm.least && baseline.least)
    arm.within_spread = arm.least <= baseline.most && baseline.least <= arm.most;
}

}  // namespace

std::vector<ComparisonArm> Comparison::add(const CaseTally& tally) {
  const CaseRecord& record = tally.record();
  if (!record.comparison) return {};
  if (!tally.windows().empty()) {
    for (const auto& workload : tally.workloads()) arms_.push_back(arm_of(tally, workload));
  }
  const auto& cases = tally.header().cases;
  const auto next = static_cast<std::size_t>(record.case_id) + 1;
  if (next < cases.size() && cases[next].comparison == record.comparison) return {};

  auto arms = std::exchange(arms_, {});
  if (arms.size() <= tally.workloads().size()) return {};
  for (ComparisonArm& arm : arms) {
    const auto order = [&](const ComparisonArm& other) {
      return std::pair(other.workload != arm.workload, other.far_ranks);
    };
    compare(arm, *std::ranges::min_element(arms, {}, order));
  }
  return arms;
}

}  // namespace fabricmark
