#include "results/summary.hpp"

#include <algorithm>

#include "base/arithmetic.hpp"
#include "base/units.hpp"
#include "transport/transport_info.hpp"

namespace fabricmark {
namespace {

constexpr std::size_t slowest_listed = 3;
/// For the completions of further queue pairs.
constexpr double ceiling_tolerance = 1.01;

std::optional<double> gbps_of(const DirectionTotal& side, double seconds) {
  return side.has_working_flow ? std::optional(gigabits_per_second(side.bytes, seconds))
                               : std::nullopt;
}

template <class Before>
void keep_among_first(std::vector<FlowTotal>& listed, const FlowTotal& flow, Before&& before) {
  listed.insert(std::upper_bound(listed.begin(), listed.end(), flow, before), flow);
  if (listed.size() > slowest_listed) listed.pop_back();
}

void summarise_flows(const WorkloadTally& workload, WorkloadSummary& summary) {
  std::vector<double> rates;
  rates.reserve(workload.flows.size());
  double sum = 0;
  double sum_of_squares = 0;
  const auto tail = [&](const FlowTotal& flow) {
    const Histogram& latency = workload.detail_of(flow).latency;
    return latency.percentile(0.99).value_or(latency.moments().most);
  };
  for (const FlowTotal& flow : workload.flows) {
    summary.flows_over_ceiling += flow.over_ceiling ? 1 : 0;
    const FlowDetail& detail = workload.detail_of(flow);
    if (!is_failure(flow.status) && detail.extras.fell_behind()) ++summary.flows_behind;
    if (detail.latency.moments().count > 0)
      keep_among_first(summary.highest_latency, flow,
                       [&](auto& a, auto& b) { return tail(a) > tail(b); });
    const auto gbps = flow.gbps();
    if (!gbps) {
      ++(is_failure(flow.status)              ? summary.failed_flows
         : flow.status == FlowStatus::starved ? summary.starved_flows
                                              : summary.unconfirmed_flows);
      continue;
    }
    summary.coarse_flows += flow.coarse ? 1 : 0;
    rates.push_back(*gbps);
    if (flow.worst_gbps < (summary.worst_interval ? summary.worst_interval->worst_gbps : INFINITY))
      summary.worst_interval = flow;
    if (flow.longest_stall_us >
        (summary.longest_stall ? summary.longest_stall->longest_stall_us : 0))
      summary.longest_stall = flow;
    sum += *gbps;
    sum_of_squares += *gbps * *gbps;
    keep_among_first(summary.slowest, flow, [](auto& a, auto& b) { return a.gbps() < b.gbps(); });
  }
  if (sum > 0) summary.fairness = sum * sum / (static_cast<double>(rates.size()) * sum_of_squares);
  summary.per_flow = spread_of(std::move(rates));
}

void summarise_endpoints(const WorkloadTally& workload, const std::vector<Endpoint>& endpoints,
                         WorkloadSummary& summary) {
  for (Rank rank = 0; rank < std::ssize(endpoints); ++rank) {
    const DirectionTotal& tx = workload.tx[rank];
    const DirectionTotal& rx = workload.rx[rank];
    summary.endpoints.push_back({gbps_of(tx, tx.seconds), gbps_of(rx, rx.seconds)});
    const auto [tx_seconds, rx_seconds] = workload.host_seconds.at(endpoints[rank].host);
    add_to(summary.hosts[endpoints[rank].host].tx, gbps_of(tx, tx_seconds));
    add_to(summary.hosts[endpoints[rank].host].rx, gbps_of(rx, rx_seconds));
    if (!tx.has_flow && !rx.has_flow && !workload.gpus.has_rank(rank))
      summary.resting.push_back(rank);

    const auto ceiling = endpoints[rank].ceiling_gbps();
    const auto exceeds = [&](const DirectionTotal& side) {
      return side.seconds > 0 &&
             gigabits_per_second(side.certain_bytes, side.seconds) > *ceiling * ceiling_tolerance;
    };
    if (ceiling && (exceeds(tx) || exceeds(rx))) summary.endpoints_over_ceiling.push_back(rank);
  }
  summary.two_way = workload.two_way;
}

void summarise_ceilings(const WorkloadTally& workload, WorkloadSummary& summary) {
  const WorkloadCeilings& ceilings = workload.ceilings;
  const auto if_in_every_window = [&](const Mean& mean) {
    return mean.count == std::ssize(workload.windows) ? mean.value() : std::nullopt;
  };
  const auto share = [](std::optional<double> gbps, std::optional<double> ceiling) {
    return gbps && ceiling ? std::optional(*gbps / *ceiling) : std::nullopt;
  };
  CeilingShare& total = summary.ceiling;
  total.negotiated_gbps = if_in_every_window(ceilings.negotiated);
  total.expected_gbps = if_in_every_window(ceilings.expected);
  total.of_expected = share(summary.gbps, total.expected_gbps);

  summary.endpoint_shares.resize(summary.endpoints.size());
  int limiting = 0;
  for (const auto& [key, expected] : ceilings.expected_at_endpoints) {
    const auto [rank, direction] = key;
    const auto side = direction == Direction::tx ? &Rates::tx : &Rates::rx;
    const auto its = share(summary.endpoints.at(rank).*side, expected.value());
    summary.endpoint_shares[rank].*side = its;
    if (!its || (ceilings.tighter != Direction::both && ceilings.tighter != direction)) continue;
    ++limiting;
    if (!total.lowest || *its < total.lowest->share) total.lowest = {rank, direction, *its};
  }
  if (limiting < 2 || workload.flows.size() < 2) total.lowest.reset();
}

void summarise_repeats(const WorkloadTally& workload, WorkloadSummary& summary) {
  const auto over_repeats = [&](auto&& figure_of, double rounding = 0) {
    std::vector<double> values;
    for (const RepeatTotal& repeat : workload.repeats) {
      if (const std::optional<double> value = figure_of(repeat)) values.push_back(*value);
    }
    return confidence_of(values, rounding);
  };
  summary.repeated_gbps = over_repeats([](const RepeatTotal& repeat) { return repeat.gbps(); });
  summary.repeated_mean_us =
      over_repeats([](const RepeatTotal& repeat) { return repeat.latency.mean_us; });
  // A percentile is the middle of a bucket, however well the repeats agree.
  constexpr double half_a_bucket = 0.5 / Histogram::buckets_per_doubling;
  summary.repeated_p50_us =
      over_repeats([](const RepeatTotal& repeat) { return repeat.latency.p50_us; }, half_a_bucket);
  summary.repeated_p99_us =
      over_repeats([](const RepeatTotal& repeat) { return repeat.latency.p99_us; }, half_a_bucket);
}

/// Some peer is always last, so a straggler must also cost the others a good part of their time.
std::optional<Rank> find_straggler(const WorkloadTally& workload) {
  const auto& all = workload.straggler_waits;
  const auto longest = std::max_element(all.begin(), all.end(), [](auto& a, auto& b) {
    return a.second.waited_us < b.second.waited_us;
  });
  if (longest == all.end() || longest->second.times_last == 0) return std::nullopt;
  const Rank rank = longest->first;
  const StragglerWaits& its = longest->second;
  const double their_us = 1e6 * std::max(workload.tx[rank].seconds, workload.rx[rank].seconds) *
                          static_cast<double>(its.waiting.size());
  double others_us = 0;
  for (const auto& [other, straggler_wait] : all) {
    if (other != rank) others_us = std::max(others_us, straggler_wait.waited_us);
  }
  constexpr double least_share_of_time = 0.2;
  return its.waited_us >= least_share_of_time * their_us && its.waited_us > 2 * others_us
             ? std::optional(rank)
             : std::nullopt;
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

WorkloadSummary summarise(const WorkloadTally& workload, const std::vector<Endpoint>& endpoints) {
  WorkloadSummary summary;
  if (workload.windows.empty()) return summary;
  summarise_flows(workload, summary);
  summarise_endpoints(workload, endpoints, summary);
  summarise_repeats(workload, summary);
  summary.straggler = find_straggler(workload);
  if (workload.busiest.busy_share) {
    const bool got_its_rate =
        workload.paced && summary.flows_behind == 0 && workload.extras.lost_ops == 0;
    summary.generator_limited = !workload.saturated_ranks.empty() && !got_its_rate;
  }

  const double seconds = workload.seconds();
  if ((workload.lossy || summary.unconfirmed_flows > 0) && seconds > 0)
    summary.sent_gbps =
        gigabits_per_second(static_cast<double>(workload.extras.sent_bytes), seconds);
  const auto& windows = workload.windows;
  if (std::any_of(windows.begin(), windows.end(),
                  [](const TotalRecord& total) { return total.gbps.has_value(); })) {
    for (const FlowTotal& flow : workload.flows) {
      add_to(summary.gbps, gigabits_per_second(static_cast<double>(flow.bytes), seconds));
      add_to(summary.mops, static_cast<double>(flow.ops) / seconds / 1e6);
    }
  }
  if (!has_flows(workload.record.transport)) summary.gbps = workload.gpus.gbps();
  summarise_ceilings(workload, summary);
  std::vector<Rates> hosts;
  for (const auto& [name, rates] : summary.hosts) hosts.push_back(rates);
  summary.endpoint_tx = spread_over(summary.endpoints, &Rates::tx);
  summary.endpoint_rx = spread_over(summary.endpoints, &Rates::rx);
  summary.host_tx = spread_over(hosts, &Rates::tx);
  summary.host_rx = spread_over(hosts, &Rates::rx);
  return summary;
}

}  // namespace fabricmark
