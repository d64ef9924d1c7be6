#include "output/rows.hpp"

#include <algorithm>

namespace fabricmark {
namespace {

template <class T>
std::optional<T> if_so(bool known, T value) {
  return known ? std::optional(value) : std::nullopt;
}

Row spread_row(const std::optional<Spread>& spread) {
  const Spread values = spread.value_or(Spread{});
  const bool known = spread.has_value();
  return Row()
      .add("min", if_so(known, values.min))
      .add("median", if_so(known, values.median))
      .add("max", if_so(known, values.max));
}

}  // namespace

Row& Row::add_all(const Row& more, const std::string& prefix) {
  for (const auto& [name, cell] : more.cells) cells.emplace_back(prefix + name, cell);
  return *this;
}

std::optional<double> worst(const CaseTally& tally, std::optional<double> WindowRecord::*figure) {
  std::optional<double> largest;
  for (const auto& window : tally.windows()) largest = std::max(largest, window.*figure);
  return largest;
}

std::optional<double> worst_clock_uncertainty(const CaseTally& tally) {
  std::optional<double> largest;
  for (const auto& window : tally.windows())
    largest = std::max(largest.value_or(0), window.clock_uncertainty_us);
  return largest;
}

Row case_row(const CaseTally& tally, const CaseVerdict& verdict) {
  return Row()
      .add("case", tally.record().case_id)
      .add("name", tally.record().name)
      .add("test", tally.record().test)
      .add("verdict", verdict.verdict)
      .add("reason", verdict.reason)
      .add("seconds", if_so(!tally.windows().empty(), tally.seconds()))
      .add("start_skew_us", worst(tally, &WindowRecord::start_skew_us))
      .add("stop_skew_us", worst(tally, &WindowRecord::stop_skew_us))
      .add("clock_uncertainty_us", worst_clock_uncertainty(tally))
      .add("ranks_that_yielded", tally.ranks_that_yielded().size());
}

Row workload_row(const WorkloadTally& workload, const WorkloadSummary& summary) {
  const bool measured = !workload.windows.empty();
  return Row()
      .add("pattern", workload.record.pattern)
      .add("transport", workload.record.transport)
      .add("op", workload.record.op)
      .add("size", workload.record.size)
      .add("gbps", summary.gbps)
      .add("mops", summary.mops)
      .add("sums_both_directions", if_so(measured, summary.two_way))
      .add("fairness", summary.fairness)
      .add("flow_count", if_so(measured, workload.flows.size()))
      .add("failed_flows", if_so(measured, summary.failed_flows))
      .add("starved_flows", if_so(measured, summary.starved_flows))
      .add("coarse_flows", if_so(measured, summary.coarse_flows));
}

Row flow_row(const CaseTally& tally, const WorkloadTally& workload, const FlowTotal& flow) {
  const bool counted = flow.windows > 0;
  return Row()
      .add("src", flow.src)
      .add("dst", flow.dst)
      .add("status", flow.status)
      .add("bytes", if_so(counted, flow.bytes))
      .add("ops", if_so(counted, flow.ops))
      .add("seconds", if_so(counted, tally.window_seconds() * flow.windows))
      .add("gbps", tally.gbps(flow))
      .add("coarse", flow.coarse)
      .add("over_ceiling", flow.over_ceiling)
      .add("cause", flow.ok() ? std::string() : workload.cause_of(flow));
}

std::vector<std::pair<std::string, Row>> spread_rows(const WorkloadSummary& summary) {
  return {{"flow_gbps", spread_row(summary.per_flow)},
          {"endpoint_tx_gbps", spread_row(summary.endpoint_tx)},
          {"endpoint_rx_gbps", spread_row(summary.endpoint_rx)},
          {"host_tx_gbps", spread_row(summary.host_tx)},
          {"host_rx_gbps", spread_row(summary.host_rx)}};
}

}  // namespace fabricmark
