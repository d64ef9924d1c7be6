#include "output/rows.hpp"

#include "results/summary.hpp"
#include "transport/transport_info.hpp"
#include "verdict/rate_search.hpp"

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
  const bool searched =
      !tally.trials().empty() && tally.trials()[0].workload == workload.record.workload;
  const SearchResult found = searched ? result_of(tally.trials()) : SearchResult();
  return Row().add("found_gbps", found.gbps).add("search_limited_by", found.limited_by);
}

Row memory_row(const WorkloadRecord& workload) {
  const Row row = row_of(workload, "src_memory", "dst_memory");
  return has_flows(workload.transport) ? row : blanked(row);
}

Row summary_row(const WorkloadSummary& summary, std::string_view first, std::string_view last) {
  const Row row = row_of(summary, first, last);
  return summary.windows > 0 ? row : blanked(row);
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
  return row;
}

}  // namespace fabricmark
