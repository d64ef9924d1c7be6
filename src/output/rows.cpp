#include "output/rows.hpp"

#include "results/convergence.hpp"
#include "results/summary.hpp"
#include "results/trunk_loads.hpp"
#include "transport/transport_info.hpp"
#include "verdict/loss_search.hpp"

namespace fabricmark {
namespace {

Row blanked(Row row) {
  for (auto& [name, cell] : row.cells) cell = {};
  return row;
}

}  // namespace

Row& Row::add_all(const Row& more, const std::string& prefix) {
  for (const auto& [name, cell] : more.cells) cells.emplace_back(prefix + name, cell);
  return *this;
}

Row search_row(const CaseTally& tally, const WorkloadTally& workload) {
  const SearchResult found = search_of(tally, workload);
  return Row()
      .add("found_gbps", found.gbps())
      .add("search_limited_by", found.passed != nullptr ? found.limited_by : std::nullopt);
}

Row burst_row(const CaseTally& tally, const WorkloadTally& workload) {
  const TrialRecord* passed = search_of(tally, workload).passed;
  const TrialRecord trial = passed != nullptr ? *passed : TrialRecord();
  return Row()
      .add("found_burst_us", trial.burst_us)
      .add("found_burst_bytes", trial.burst_bytes)
      .add("found_burst_ops", trial.burst_ops);
}

Row convergence_row(const CaseTally& tally, const WorkloadTally& workload) {
  const JoinRecord* worst = worst_join(tally.joins(), workload.record.workload);
  const JoinRecord join = worst != nullptr ? *worst : JoinRecord();
  const Row row =
      Row().add("convergence_us", join.convergence_us).add("convergence_outcome", join.outcome);
  return worst != nullptr ? row : blanked(row);
}

Row memory_row(const WorkloadRecord& workload) {
  const Row row = row_of(workload, "src_memory", "dst_memory");
  return has_flows(workload.transport) ? row : blanked(row);
}

Row summary_row(const WorkloadSummary& summary, std::string_view first, std::string_view last) {
  const Row row = row_of(summary, first, last);
  return summary.windows > 0 ? row : blanked(row);
}

Row job_row(const WorkloadTally& workload) {
  const Row row = row_of(workload.job.figures(), "completion_seconds");
  return workload.job.is_measured() ? row : blanked(row);
}

Row trunk_row(const CaseTally& tally) {
  const TrunkSummary trunks = summarise_trunks(tally.trunks());
  return Row()
      .add("imbalance", trunks.imbalance)
      .add("lane_imbalance", trunks.lane_imbalance)
      .add("uplink_fairness", trunks.fairness)
      .add("trunk_share", trunks.share)
      .add("trunk_doubt", trunks.doubt);
}

Row case_row(const CaseTally& tally, const CaseVerdict& verdict) {
  return Row()
      .add("case", tally.record().case_id)
      .add("name", tally.record().name)
      .add("test", tally.record().test)
      .add("verdict", verdict.verdict)
      .add("reason", verdict.reason)
      .add("seconds", tally.windows().empty() ? std::nullopt : std::optional(tally.seconds()))
      .add("start_skew_us", worst(tally, &WindowRecord::start_skew_us))
      .add("stop_skew_us", worst(tally, &WindowRecord::stop_skew_us))
      .add("clock_uncertainty_us", worst(tally, &WindowRecord::clock_uncertainty_us))
      .add("ranks_that_yielded", tally.ranks_that_yielded().size());
}

Row flow_row(const WorkloadTally& workload, const FlowTotal& flow, bool with_extras, bool timed) {
  const FlowSummary summary = summarise(workload, flow);
  Row row = row_of(summary, "src", "over_ceiling");
  row.add("cause", flow.ok() ? std::string() : workload.cause_of(flow));
  row.add_all(row_of(summary, "worst_gbps", with_extras ? "rtt_us" : "longest_stall_us"));
  if (timed) row.add("latency_us", summary.latency_us);
  if (with_extras) row.add_all(row_of(summary, "queue_drops", "processing_drops"));
  return row;
}

}  // namespace fabricmark
