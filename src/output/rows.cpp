#include "output/rows.hpp"

#include <algorithm>
#include "results/loss_sources.hpp"
#include "transport/transport_info.hpp"
#include "verdict/rate_search.hpp"

namespace fabricmark {
namespace {

template <class T>
std::optional<T> if_so(bool known, T value) {
  return known ? std::optional(value) : std::nullopt;
}

std::optional<double> if_known(float value) { return if_so<double>(!std::isnan(value), value); }

Row spread_row(const std::optional<Spread>& spread) {
  const Spread values = spread.value_or(Spread{});
  const bool known = spread.has_value();
  return Row()
      .add("min", if_so(known, values.min))
      .add("median", if_so(known, values.median))
      .add("max", if_so(known, values.max));
}

Row confidence_row(const std::optional<Confidence>& confidence) {
  const Confidence values = confidence.value_or(Confidence{});
  const bool known = confidence.has_value();
  return Row()
      .add("count", if_so(known, values.count))
      .add("mean", if_so(known, values.mean))
      .add("low", if_so(known, values.mean - values.margin))
      .add("high", if_so(known, values.mean + values.margin));
}

std::optional<double> share(WideCount part, WideCount whole) {
  if (whole == 0) return std::nullopt;
  return static_cast<double>(part) / static_cast<double>(whole);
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

Row loss_row(const CaseTally& tally, const WorkloadTally& workload, const RunHeader& header) {
  const auto sources = find_loss_sources(tally, workload, header);
  const bool searched =
      !tally.trials().empty() && tally.trials()[0].workload == workload.record.workload;
  const SearchResult found = searched ? result_of(tally.trials()) : SearchResult();
  return Row()
      .add("nic_drops", sources ? sources->nic : std::nullopt)
      .add("network_drops", sources ? std::optional(sources->network) : std::nullopt)
      .add("found_gbps", found.gbps)
      .add("search_limited_by", found.limited_by);
}

Row ceiling_row(const WorkloadSummary& summary) {
  return Row()
      .add("negotiated_gbps", summary.ceiling.negotiated_gbps)
      .add("expected_gbps", summary.ceiling.expected_gbps)
      .add("share_of_expected", summary.ceiling.of_expected);
}

Row gpu_row(const WorkloadTally& workload) {
  const WorkloadRecord& record = workload.record;
  const bool has_ends = has_flows(record.transport);
  const auto slowest = workload.gpus.slowest_group();
  return Row()
      .add("src_memory", if_so(has_ends, record.src_memory))
      .add("dst_memory", if_so(has_ends, record.dst_memory))
      .add("algorithm_gbps", slowest ? slowest->algorithm_gbps : std::nullopt)
      .add("bus_gbps", slowest ? slowest->bus_gbps : std::nullopt);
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

Row flow_row(const WorkloadTally& workload, const FlowTotal& flow) {
  const bool counted = flow.counted;
  return Row()
      .add("src", flow.src)
      .add("dst", flow.dst)
      .add("status", flow.status)
      .add("bytes", if_so(counted, flow.bytes))
      .add("ops", if_so(counted, flow.ops))
      .add("seconds", if_so(flow.seconds > 0, flow.seconds))
      .add("gbps", flow.gbps())
      .add("coarse", flow.coarse)
      .add("over_ceiling", flow.over_ceiling)
      .add("cause", flow.ok() ? std::string() : workload.cause_of(flow))
      .add("worst_gbps", if_known(flow.worst_gbps))
      .add("longest_stall_us", if_known(flow.longest_stall_us));
}

template <class Count>
Row extras_row(const WorkloadTally& workload, const ExtraCounts<Count>& extras) {
  const bool checked = workload.validated;
  return Row()
      .add("due_ops", if_so(workload.paced, extras.due_ops))
      .add("posted_ops", if_so(workload.paced, extras.posted_ops))
      .add("sent_ops", if_so(workload.lossy, extras.sent_ops))
      .add("lost_ops", if_so(workload.lossy, extras.lost_ops))
      .add("loss", share(extras.lost_ops, extras.sent_ops))
      .add("checked_bytes", if_so(checked, extras.checked_bytes))
      .add("coverage", share(extras.checked_bytes, extras.checked_bytes + extras.unchecked_bytes))
      .add("corrupt_ops", if_so(checked, extras.corrupt_ops))
      .add("socket_drops", extras.socket_drops)
      .add("reordered_ops", extras.reordered_ops)
      .add("duplicate_ops", extras.duplicate_ops)
      .add("jitter_us", extras.jitter_us.value())
      .add("retransmits", extras.retransmits)
      .add("rtt_us", extras.rtt_us.value());
}
template Row extras_row(const WorkloadTally&, const FlowExtraCounts&);
template Row extras_row(const WorkloadTally&, const WorkloadExtraCounts&);

Row latency_row(const LatencyFigures& figures, double factor) {
  const auto scaled = [&](std::optional<double> value) {
    return value ? std::optional(*value * factor) : std::nullopt;
  };
  return Row()
      .add("count", if_so(figures.count > 0, figures.count))
      .add("unfinished", if_so(figures.count > 0, figures.unfinished))
      .add("min", scaled(figures.min_us))
      .add("mean", scaled(figures.mean_us))
      .add("p50", scaled(figures.p50_us))
      .add("p90", scaled(figures.p90_us))
      .add("p99", scaled(figures.p99_us))
      .add("p999", scaled(figures.p999_us))
      .add("p9999", scaled(figures.p9999_us))
      .add("max", scaled(figures.max_us));
}

std::vector<std::pair<std::string, Row>> statistics_rows(const WorkloadTally& workload,
                                                         const WorkloadSummary& summary) {
  const auto from_post = workload.latency(Timed::post);
  return {{"latency_us", latency_row(workload.latency(Timed::due))},
          {"latency_from_post_us", latency_row(from_post)},
          {"half_round_trip_us",
           latency_row(workload.record.measure == Measure::pingpong ? from_post : LatencyFigures{},
                       0.5)},
          {"iteration_us", latency_row(workload.latency(Timed::iteration))},
          {"repeated_gbps", confidence_row(summary.repeated_gbps)},
          {"repeated_mean_us", confidence_row(summary.repeated_mean_us)},
          {"repeated_p50_us", confidence_row(summary.repeated_p50_us)},
          {"repeated_p99_us", confidence_row(summary.repeated_p99_us)}};
}

Row load_row(const WorkloadTally& workload, const WorkloadSummary& summary) {
  return Row()
      .add("measure", workload.record.measure)
      .add("sent_gbps", summary.sent_gbps)
      .add("unconfirmed_flows", if_so(!workload.windows.empty(), summary.unconfirmed_flows))
      .add("flows_behind", if_so(workload.paced, summary.flows_behind))
      .add("straggler", summary.straggler)
      .add("generator_limited", summary.generator_limited)
      .add("busy_share", workload.busiest.busy_share)
      .add("cpu_share", workload.most_cpu_share)
      .add_all(extras_row(workload, workload.extras));
}

std::vector<std::pair<std::string, Row>> spread_rows(const WorkloadSummary& summary) {
  return {{"flow_gbps", spread_row(summary.per_flow)},
          {"endpoint_tx_gbps", spread_row(summary.endpoint_tx)},
          {"endpoint_rx_gbps", spread_row(summary.endpoint_rx)},
          {"host_tx_gbps", spread_row(summary.host_tx)},
          {"host_rx_gbps", spread_row(summary.host_rx)}};
}

}  // namespace fabricmark
