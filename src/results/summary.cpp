#include "results/summary.hpp"

#include <algorithm>

#include "base/units.hpp"
#include "results/confidence.hpp"
#include "results/flow_rates.hpp"
#include "results/loss_sources.hpp"

namespace fabricmark {
namespace {

/// The margin is for the completions of further queue pairs.
constexpr double ceiling_tolerance = 1.01;

template <class T>
std::optional<T> only_if(bool known, T value) {
  return known ? std::optional(value) : std::nullopt;
}

template <class T>
std::optional<double> ratio_of(std::optional<T> part, std::optional<T> whole) {
  if (!part || !whole || *whole == 0) return std::nullopt;
  return static_cast<double>(*part) / static_cast<double>(*whole);
}

/// Lists the values of `figure` that are not null.
template <class Rows, class Figure>
std::vector<double> known_values(const Rows& rows, Figure&& figure) {
  std::vector<double> values;
  values.reserve(rows.size());
  for (const auto& row : rows) {
    if (const std::optional<double> value = std::invoke(figure, row)) values.push_back(*value);
  }
  return values;
}

template <class Count>
void summarise_extras(const WorkloadTally& workload, const ExtraCounts<Count>& sums,
                      ExtraFigures<Count>& figures) {
  figures = {
      .due_ops = only_if(workload.paced, sums.due_ops),
      .posted_ops = only_if(workload.paced, sums.posted_ops),
      .sent_ops = only_if(workload.lossy, sums.sent_ops),
      .lost_ops = only_if(workload.lossy, sums.lost_ops),
      .checked_bytes = only_if(workload.validated, sums.checked_bytes),
      .corrupt_ops = only_if(workload.validated, sums.corrupt_ops),
      .socket_drops = sums.socket_drops,
      .reordered_ops = sums.reordered_ops,
      .duplicate_ops = sums.duplicate_ops,
      .retransmits = sums.retransmits,
      .loss = ratio_of<Count>(sums.lost_ops, sums.sent_ops),
      .coverage = ratio_of<Count>(sums.checked_bytes, sums.checked_bytes + sums.unchecked_bytes),
      .jitter_us = sums.jitter_us.value(),
      .rtt_us = sums.rtt_us.value()};
}

void summarise_flows(const WorkloadTally& workload, WorkloadSummary& summary) {
  summary.flow_count = std::ssize(workload.flows);
  summary.flows_behind = only_if<std::int64_t>(workload.paced, 0);
  for (const FlowTotal& flow : workload.flows) {
    summary.flows_over_ceiling += flow.over_ceiling ? 1 : 0;
    summary.coarse_flows += flow.ok() && flow.coarse ? 1 : 0;
    if (!is_failure(flow.status) && workload.detail_of(flow).extras.fell_behind())
      add_to(summary.flows_behind, 1);
    if (flow.ok()) continue;
    ++(is_failure(flow.status)              ? summary.failed_flows
       : flow.status == FlowStatus::starved ? summary.starved_flows
                                            : summary.unconfirmed_flows);
  }
  const FlowRates rates = rates_of(workload.flows);
  summary.fairness = rates.fairness;
  summary.flow_gbps = rates.gbps;
}

void summarise_endpoints(const WorkloadTally& workload, const std::vector<Endpoint>& endpoints,
                         WorkloadSummary& summary) {
  const SummaryKey& key = summary;
  const auto gbps_of = [](const DirectionTotal& side, double seconds) {
    return only_if(side.has_working_flow, gigabits_per_second(side.bytes, seconds));
  };
  std::map<std::string, std::pair<DirectionTotal, DirectionTotal>> hosts;
  const auto add = [](DirectionTotal& host, const DirectionTotal& side) {
    host.bytes += side.bytes;
    host.has_working_flow = host.has_working_flow || side.has_working_flow;
  };
  for (Rank rank = 0; rank < std::ssize(endpoints); ++rank) {
    const DirectionTotal& tx = workload.tx[rank];
    const DirectionTotal& rx = workload.rx[rank];
    const auto share = [&](const DirectionTotal& side, Direction direction) {
      return ratio_of(gbps_of(side, side.seconds), workload.ceilings.of(NicSide{rank, direction}));
    };
    const auto ceiling = endpoints[rank].ceiling_gbps();
    const auto exceeds = [&](const DirectionTotal& side) {
      return ceiling && side.seconds > 0 &&
             gigabits_per_second(side.certain_bytes, side.seconds) > *ceiling * ceiling_tolerance;
    };
    summary.endpoints.push_back({key, rank, gbps_of(tx, tx.seconds), gbps_of(rx, rx.seconds),
                                 share(tx, Direction::tx), share(rx, Direction::rx), tx.has_flow,
                                 rx.has_flow, !workload.has_part(rank),
                                 exceeds(tx) || exceeds(rx)});
    add(hosts[endpoints[rank].host].first, tx);
    add(hosts[endpoints[rank].host].second, rx);
  }
  for (const auto& [name, sides] : hosts) {
    const auto [tx_seconds, rx_seconds] = workload.host_seconds.at(name);
    summary.hosts.push_back(
        {key, name, gbps_of(sides.first, tx_seconds), gbps_of(sides.second, rx_seconds)});
  }
  summary.endpoint_tx_gbps = spread_of(known_values(summary.endpoints, &EndpointSummary::tx_gbps));
  summary.endpoint_rx_gbps = spread_of(known_values(summary.endpoints, &EndpointSummary::rx_gbps));
  summary.host_tx_gbps = spread_of(known_values(summary.hosts, &HostSummary::tx_gbps));
  summary.host_rx_gbps = spread_of(known_values(summary.hosts, &HostSummary::rx_gbps));
}

void summarise_totals(const WorkloadTally& workload, WorkloadSummary& summary) {
  const double seconds = workload.seconds();
  if ((workload.lossy || summary.unconfirmed_flows > 0) && seconds > 0)
    summary.sent_gbps =
        gigabits_per_second(static_cast<double>(workload.extras.sent_bytes), seconds);
  if (!known_values(workload.windows, &TotalRecord::gbps).empty()) {
    for (const FlowTotal& flow : workload.flows) {
      add_to(summary.gbps, gigabits_per_second(static_cast<double>(flow.bytes), seconds));
      add_to(summary.mops, static_cast<double>(flow.ops) / seconds / 1e6);
    }
  }
  if (!has_flows(workload.record.transport)) summary.gbps = workload.gpus.gbps();
  summary.sums_both_directions = workload.two_way;
  if (const auto group = workload.gpus.slowest_group()) {
    summary.algorithm_gbps = group->algorithm_gbps;
    summary.bus_gbps = group->bus_gbps;
  }
  const auto if_in_every_window = [&](const Mean& mean) {
    return mean.count == summary.windows ? mean.value() : std::nullopt;
  };
  summary.negotiated_gbps = if_in_every_window(workload.ceilings.negotiated);
  summary.expected_gbps = if_in_every_window(workload.ceilings.expected);
  summary.share_of_expected = ratio_of(summary.gbps, summary.expected_gbps);
}

void summarise_times(const WorkloadTally& workload, WorkloadSummary& summary) {
  summary.latency_us = times_of(workload.latency(Timed::due));
  summary.latency_from_post_us = times_of(workload.latency(Timed::post));
  if (workload.record.measure == Measure::pingpong)
    summary.half_round_trip_us = times_of(workload.latency(Timed::post), 0.5);
  summary.iteration_us = times_of(workload.latency(Timed::iteration));
  const auto of_repeats = [&](std::optional<double> LatencyFigures::*figure) {
    return known_values(workload.repeats, [&](auto& repeat) { return repeat.latency.*figure; });
  };
  summary.repeated_mean_us = confidence_of(of_repeats(&LatencyFigures::mean_us));
  // A percentile is the middle of a bucket, however well the repeats agree.
  constexpr double half_a_bucket = 0.5 / Histogram::buckets_per_doubling;
  summary.repeated_p50_us = confidence_of(of_repeats(&LatencyFigures::p50_us), half_a_bucket);
  summary.repeated_p99_us = confidence_of(of_repeats(&LatencyFigures::p99_us), half_a_bucket);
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

std::optional<double> share_leaving_switch(const WorkloadTally& workload,
                                           const std::vector<Endpoint>& endpoints) {
  if (std::ranges::all_of(endpoints, [](const Endpoint& each) { return each.switch_name.empty(); }))
    return std::nullopt;
  std::int64_t known = 0;
  std::int64_t leaving = 0;
  for (const FlowTotal& flow : workload.flows) {
    const auto& from = endpoints[flow.src].switch_name;
    const auto& to = endpoints[flow.dst].switch_name;
    if (from.empty() || to.empty()) continue;
    ++known;
    leaving += from != to ? 1 : 0;
  }
  return known > 0 ? std::optional(static_cast<double>(leaving) / static_cast<double>(known))
                   : std::nullopt;
}

}  // namespace

Spread spread_of(std::vector<double> values) {
  if (values.empty()) return {};
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::nth_element(values.begin(), middle, values.end());
  const double below = values.size() % 2 == 0 ? *std::max_element(values.begin(), middle) : *middle;
  const auto [least, most] = std::minmax_element(values.begin(), values.end());
  return {*least, (below + *middle) / 2, *most};
}

Times times_of(const LatencyFigures& figures, double factor) {
  if (figures.count == 0) return {};
  const auto scaled = [&](auto us) { return only_if(us.has_value(), us.value_or(0) * factor); };
  return {figures.count,           figures.unfinished,      scaled(figures.min_us),
          scaled(figures.mean_us), scaled(figures.p50_us),  scaled(figures.p90_us),
          scaled(figures.p99_us),  scaled(figures.p999_us), scaled(figures.p9999_us),
          scaled(figures.max_us)};
}

WorkloadSummary summarise(const CaseTally& tally, const WorkloadTally& workload,
                          const RunHeader& header) {
  WorkloadSummary summary;
  if (workload.windows.empty()) return summary;
  static_cast<SummaryKey&>(summary) = {workload.record.case_id, workload.windows.back().window,
                                       workload.record.workload};
  summary.windows = std::ssize(workload.windows);
  summarise_flows(workload, summary);
  summarise_totals(workload, summary);
  summarise_endpoints(workload, header.endpoints, summary);
  summarise_times(workload, summary);
  summarise_extras(workload, workload.extras, summary);
  summary.repeated_gbps = confidence_of(known_values(workload.repeats, &RepeatTotal::gbps));
  summary.straggler = find_straggler(workload);
  summary.leaving_switch = share_leaving_switch(workload, header.endpoints);
  summary.busy_share = workload.busiest.busy_share;
  summary.cpu_share = workload.most_cpu_share;
  summary.queue_drops = workload.extras.queue_drops;
  summary.processing_drops = workload.extras.processing_drops;
  workload.receivers.summarise(summary.windows, summary);
  if (summary.busy_share) {
    const bool got_its_rate = summary.flows_behind == 0 && workload.extras.lost_ops == 0;
    summary.generator_limited =
        !workload.saturated_ranks.empty() && !got_its_rate && summary.processing_limited != true;
  }
  summarise_losses(tally, workload, header, summary);
  return summary;
}

FlowSummary summarise(const WorkloadTally& workload, const FlowTotal& flow) {
  FlowSummary summary;
  summary.src = flow.src;
  summary.dst = flow.dst;
  summary.status = flow.status;
  summary.bytes = only_if(flow.counted, flow.bytes);
  summary.ops = only_if(flow.counted, flow.ops);
  summary.seconds = only_if(flow.seconds > 0, flow.seconds);
  summary.gbps = flow.gbps();
  summary.coarse = flow.coarse;
  summary.over_ceiling = flow.over_ceiling;
  summary.worst_gbps = only_if<double>(!std::isnan(flow.worst_gbps), flow.worst_gbps);
  summary.longest_stall_us =
      only_if<double>(!std::isnan(flow.longest_stall_us), flow.longest_stall_us);
  summary.latency_us = times_of(figures_of(workload.detail_of(flow).latency));
  summarise_extras(workload, workload.detail_of(flow).extras, summary);
  summary.queue_drops = workload.detail_of(flow).extras.queue_drops;
  summary.processing_drops = workload.detail_of(flow).extras.processing_drops;
  return summary;
}

}  // namespace fabricmark
