#include "verdict/summary.hpp"

#include <algorithm>

#include "base/units.hpp"

namespace fabricmark {
namespace {

constexpr std::size_t slowest_listed = 3;
/// For the completions of further queue pairs.
constexpr double ceiling_tolerance = 1.01;

/// One direction of one endpoint.
struct Side {
  double bytes = 0;
  /// Less a message of each flow, which may have moved before the window opened.
  double certain_bytes = 0;
  bool has_flow = false;
  bool has_working_flow = false;

  void add(const FlowTotal& flow, std::int64_t size) {
    bytes += static_cast<double>(flow.bytes);
    certain_bytes += static_cast<double>(flow.bytes - flow.windows * size);
    has_flow = true;
    has_working_flow = has_working_flow || flow.ok();
  }
  std::optional<double> gbps(double seconds) const {
    return has_working_flow ? std::optional(gigabits_per_second(bytes, seconds)) : std::nullopt;
  }
};

void add_to(std::optional<double>& sum, std::optional<double> more) {
  if (more) sum = sum.value_or(0) + *more;
}

void summarise_flows(const CaseTally& tally, const WorkloadTally& workload,
                     WorkloadSummary& summary) {
  std::vector<double> rates;
  rates.reserve(workload.flows.size());
  double sum = 0;
  double sum_of_squares = 0;
  auto& slowest = summary.slowest;
  const auto slower = [&](const FlowTotal& a, const FlowTotal& b) {
    return tally.gbps(a) < tally.gbps(b);
  };
  for (const FlowTotal& flow : workload.flows) {
    summary.flows_over_ceiling += flow.over_ceiling ? 1 : 0;
    const auto gbps = tally.gbps(flow);
    if (!gbps) {
      ++(is_failure(flow.status) ? summary.failed_flows : summary.starved_flows);
      continue;
    }
    summary.coarse_flows += flow.coarse ? 1 : 0;
    rates.push_back(*gbps);
    sum += *gbps;
    sum_of_squares += *gbps * *gbps;
    slowest.insert(std::upper_bound(slowest.begin(), slowest.end(), flow, slower), flow);
    if (slowest.size() > slowest_listed) slowest.pop_back();
  }
  if (sum > 0) summary.fairness = sum * sum / (static_cast<double>(rates.size()) * sum_of_squares);
  summary.per_flow = spread_of(std::move(rates));
}

void summarise_endpoints(const CaseTally& tally, const WorkloadTally& workload,
                         const std::vector<Endpoint>& endpoints, WorkloadSummary& summary) {
  std::vector<Side> tx(endpoints.size());
  std::vector<Side> rx(endpoints.size());
  for (const FlowTotal& flow : workload.flows) {
    tx.at(workload.transmitter(flow)).add(flow, workload.record.size);
    rx.at(workload.receiver(flow)).add(flow, workload.record.size);
  }
  for (Rank rank = 0; rank < std::ssize(endpoints); ++rank) {
    const Rates rates{tx[rank].gbps(tally.seconds()), rx[rank].gbps(tally.seconds())};
    summary.endpoints.push_back(rates);
    add_to(summary.hosts[endpoints[rank].host].tx, rates.tx);
    add_to(summary.hosts[endpoints[rank].host].rx, rates.rx);
    summary.two_way = summary.two_way || (tx[rank].has_flow && rx[rank].has_flow);
    if (!tx[rank].has_flow && !rx[rank].has_flow) summary.resting.push_back(rank);
    const auto ceiling = endpoints[rank].ceiling_gbps();
    const double certain_bytes = std::max(tx[rank].certain_bytes, rx[rank].certain_bytes);
    if (ceiling &&
        gigabits_per_second(certain_bytes, tally.seconds()) > *ceiling * ceiling_tolerance)
      summary.endpoints_over_ceiling.push_back(rank);
  }
}

std::optional<Spread> spread_over(const std::vector<Rates>& all,
                                  std::optional<double> Rates::*side) {
  std::vector<double> values;
  for (const Rates& rates : all) {
    if (rates.*side) values.push_back(*(rates.*side));
  }
  return spread_of(std::move(values));
}

}  // namespace

std::optional<Spread> spread_of(std::vector<double> values) {
  if (values.empty()) return std::nullopt;
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::nth_element(values.begin(), middle, values.end());
  const double below = values.size() % 2 == 0 ? *std::max_element(values.begin(), middle) : *middle;
  const auto [least, most] = std::minmax_element(values.begin(), values.end());
  return Spread{*least, (below + *middle) / 2, *most};
}

WorkloadSummary summarise(const CaseTally& tally, const WorkloadTally& workload,
                          const std::vector<Endpoint>& endpoints) {
  WorkloadSummary summary;
  if (tally.windows().empty()) return summary;
  summarise_flows(tally, workload, summary);
  summarise_endpoints(tally, workload, endpoints, summary);

  const auto& windows = workload.windows;
  if (std::any_of(windows.begin(), windows.end(),
                  [](const TotalRecord& total) { return total.gbps.has_value(); })) {
    for (const FlowTotal& flow : workload.flows) {
      add_to(summary.gbps, gigabits_per_second(static_cast<double>(flow.bytes), tally.seconds()));
      add_to(summary.mops, static_cast<double>(flow.ops) / tally.seconds() / 1e6);
    }
  }
  std::vector<Rates> hosts;
  for (const auto& [name, rates] : summary.hosts) hosts.push_back(rates);
  summary.endpoint_tx = spread_over(summary.endpoints, &Rates::tx);
  summary.endpoint_rx = spread_over(summary.endpoints, &Rates::rx);
  summary.host_tx = spread_over(hosts, &Rates::tx);
  summary.host_rx = spread_over(hosts, &Rates::rx);
  return summary;
}

}  // namespace fabricmark
