// What the windows of a case add up to. A member that has columns of its own is an object in JSON,
// and in the file and CSV its columns follow its name, as in `flow_gbps_min`.
#pragma once

#include "base/arithmetic.hpp"
#include "model/latency.hpp"

namespace fabricmark {

/// A column of a nested record, which has the description and by default the unit of its owner.
template <class Record, class Member>
constexpr auto subcolumn(const char* name, Member Record::*member, const char* unit = "") {
  return column(name, member, unit, "");
}

struct Spread {
  std::optional<double> min, median, max;

  static constexpr auto columns() {
    return std::tuple{subcolumn("min", &Spread::min), subcolumn("median", &Spread::median),
                      subcolumn("max", &Spread::max)};
  }
};

/// A mean over the repeats, and the ends of its 95% confidence interval.
struct Confidence {
  std::optional<std::int64_t> count;
  std::optional<double> mean, low, high;

  static constexpr auto columns() {
    using R = Confidence;
    return std::tuple{subcolumn("count", &R::count, "repeats"), subcolumn("mean", &R::mean),
                      subcolumn("low", &R::low), subcolumn("high", &R::high)};
  }
};

/// The figures of a histogram, which are all null if it has no samples.
struct Times {
  std::optional<std::int64_t> count, unfinished;
  std::optional<double> min, mean, p50, p90, p99, p999, p9999, max;

  static constexpr auto columns() {
    using R = Times;
    return std::tuple_cat(std::tuple{subcolumn("count", &R::count, "samples"),
                                     subcolumn("unfinished", &R::unfinished, "samples")},
                          std::array{subcolumn("min", &R::min), subcolumn("mean", &R::mean),
                                     subcolumn("p50", &R::p50), subcolumn("p90", &R::p90),
                                     subcolumn("p99", &R::p99), subcolumn("p999", &R::p999),
                                     subcolumn("p9999", &R::p9999), subcolumn("max", &R::max)});
  }
};

/// Pacing, loss and validation, of a workload or a flow. What it does not count is null.
template <class Count>
struct ExtraFigures {
  std::optional<Count> due_ops, posted_ops, sent_ops, lost_ops, checked_bytes, corrupt_ops;
  std::optional<Count> socket_drops, reordered_ops, duplicate_ops, retransmits;
  std::optional<double> loss, coverage, jitter_us, rtt_us;

  static constexpr auto columns() {
    using R = ExtraFigures;
    constexpr const char* sum = "the sum of that column of `flows`";
    constexpr const char* mean = "the mean of that column of `flows`";
    return std::tuple{column("due_ops", &R::due_ops, "operations", sum),
                      column("posted_ops", &R::posted_ops, "operations", sum),
                      column("sent_ops", &R::sent_ops, "operations", sum),
                      column("lost_ops", &R::lost_ops, "operations", sum),
                      column("loss", &R::loss, "", "lost_ops over sent_ops"),
                      column("checked_bytes", &R::checked_bytes, "B", sum),
                      column("coverage", &R::coverage, "", "their share of what arrived"),
                      column("corrupt_ops", &R::corrupt_ops, "operations", sum),
                      column("socket_drops", &R::socket_drops, "operations", sum),
                      column("reordered_ops", &R::reordered_ops, "operations", sum),
                      column("duplicate_ops", &R::duplicate_ops, "operations", sum),
                      column("jitter_us", &R::jitter_us, "us", mean),
                      column("retransmits", &R::retransmits, "segments", sum),
                      column("rtt_us", &R::rtt_us, "us", mean)};
  }
};

/// A summary belongs to its case's last window, so it is replayed and kept with that window's rows.
struct SummaryKey {
  std::int32_t case_id{}, window{}, workload{};

  static constexpr int since = 4;
  static constexpr auto with_key(auto... columns) {
    using R = SummaryKey;
    return std::tuple{case_column<R>(), column("window", &R::window, "", "the case's last window"),
                      workload_column<R>(), columns...};
  }
};

/// Sums hold every byte that arrived, also over flows that failed later.
struct WorkloadFigures : SummaryKey, ExtraFigures<WideCount> {
  std::int64_t windows{}, flow_count{}, failed_flows{}, starved_flows{}, unconfirmed_flows{};
  std::int64_t coarse_flows{}, flows_over_ceiling{};
  bool sums_both_directions{};
  std::optional<bool> generator_limited;
  std::optional<std::int64_t> flows_behind;
  std::optional<Rank> straggler;
  std::optional<WideCount> nic_drops, network_drops, queue_drops, processing_drops;
  std::optional<WideCount> missed_packets, bad_packets, buffer_shortages;
  std::optional<double> processed_gbps, processing_error;
  std::optional<bool> processing_limited;
  std::optional<double> gbps, mops, sent_gbps, algorithm_gbps, bus_gbps, fairness, leaving_switch;
  std::optional<double> busy_share, cpu_share, negotiated_gbps, expected_gbps, share_of_expected;
  Spread flow_gbps, endpoint_tx_gbps, endpoint_rx_gbps, host_tx_gbps, host_rx_gbps;
  Times latency_us, latency_from_post_us, half_round_trip_us, iteration_us;
  Confidence repeated_gbps, repeated_mean_us, repeated_p50_us, repeated_p99_us;

  static constexpr const char* table = "summaries/workloads";
  /// JSON and CSV print ranges of this list.
  static constexpr auto columns() {
    using R = WorkloadFigures;
    constexpr const char* interval = "the mean of the repeats, and its 95% confidence interval";
    return std::tuple_cat(
        with_key(
            column("windows", &R::windows, "", "how many were added up"),
            column("gbps", &R::gbps, "Gb/s", "total goodput; a collective's bus bandwidth"),
            column("mops", &R::mops, "Mop/s", "total rate of operations"),
            column("sums_both_directions", &R::sums_both_directions, "",
                   "some endpoint transmitted and received in one window"),
            column("fairness", &R::fairness, "", "Jain's index of the flows that are ok"),
            column("flow_count", &R::flow_count, "flows", "all of them"),
            column("failed_flows", &R::failed_flows, "flows", "those that broke in some window"),
            column("starved_flows", &R::starved_flows, "flows", "those too slow to measure"),
            column("coarse_flows", &R::coarse_flows, "flows", "those that are ok but coarse"),
            column("flow_gbps", &R::flow_gbps, "Gb/s", "over the flows that are ok"),
            column("endpoint_tx_gbps", &R::endpoint_tx_gbps, "Gb/s", "over sending endpoints"),
            column("endpoint_rx_gbps", &R::endpoint_rx_gbps, "Gb/s", "over receiving endpoints"),
            column("host_tx_gbps", &R::host_tx_gbps, "Gb/s", "over sending hosts"),
            column("host_rx_gbps", &R::host_rx_gbps, "Gb/s", "over receiving hosts"),
            column("sent_gbps", &R::sent_gbps, "Gb/s", "what left, if it need not have arrived"),
            column("unconfirmed_flows", &R::unconfirmed_flows, "flows", "those with that status"),
            column("flows_behind", &R::flows_behind, "flows", "those that missed their pace"),
            column("straggler", &R::straggler, "", "the rank that held up a lock-step"),
            column("generator_limited", &R::generator_limited, "", "1 if a CPU set the rate"),
            column("busy_share", &R::busy_share, "", "the highest in `workers`"),
            column("cpu_share", &R::cpu_share, "", "the highest in `workers`")),
        ExtraFigures::columns(),
        std::tuple{
            column("latency_us", &R::latency_us, "us", "from when an operation was due"),
            column("latency_from_post_us", &R::latency_from_post_us, "us", "from its post"),
            column("half_round_trip_us", &R::half_round_trip_us, "us", "half of a pingpong"),
            column("iteration_us", &R::iteration_us, "us", "a lock-step iteration"),
            column("repeated_gbps", &R::repeated_gbps, "Gb/s", interval),
            column("repeated_mean_us", &R::repeated_mean_us, "us", interval),
            column("repeated_p50_us", &R::repeated_p50_us, "us", interval),
            column("repeated_p99_us", &R::repeated_p99_us, "us", interval),
            column("negotiated_gbps", &R::negotiated_gbps, "Gb/s", "the mean total in `ceilings`"),
            column("expected_gbps", &R::expected_gbps, "Gb/s", "the mean total in `ceilings`"),
            column("share_of_expected", &R::share_of_expected, "", "gbps over expected_gbps"),
            column("nic_drops", &R::nic_drops, "operations", "losses that a NIC counted"),
            column("network_drops", &R::network_drops, "operations", "losses that no end counted"),
            column("algorithm_gbps", &R::algorithm_gbps, "Gb/s", "of NCCL's slowest group"),
            column("bus_gbps", &R::bus_gbps, "Gb/s", "of NCCL's slowest group"),
            column("leaving_switch", &R::leaving_switch, "", "the share of the flows that do"),
            column("flows_over_ceiling", &R::flows_over_ceiling, "flows", "those so marked"),
            column("queue_drops", &R::queue_drops, "operations", "the sum in `flows`"),
            column("missed_packets", &R::missed_packets, "packets", "the sum in `workers`"),
            column("bad_packets", &R::bad_packets, "packets", "the sum in `workers`"),
            column("buffer_shortages", &R::buffer_shortages, "", "the sum in `workers`"),
            column("processing_drops", &R::processing_drops, "operations", "the sum in `flows`"),
            column("processed_gbps", &R::processed_gbps, "Gb/s", "the input of all `processing`"),
            column("processing_error", &R::processing_error, "", "the highest in `processing`"),
            column("processing_limited", &R::processing_limited, "",
                   "1 if some receiver's processing held its flows back, or lost messages")});
  }
};

struct EndpointSummary : SummaryKey {
  Rank rank{};
  std::optional<double> tx_gbps, rx_gbps, tx_share, rx_share;
  bool has_tx_flow{}, has_rx_flow{}, resting{}, over_ceiling{};

  static constexpr const char* table = "summaries/endpoints";
  static constexpr auto columns() {
    using R = EndpointSummary;
    return with_key(column("rank", &R::rank, "", "row of `endpoints`"),
                    column("tx_gbps", &R::tx_gbps, "Gb/s", "what left; null if no flow is ok"),
                    column("rx_gbps", &R::rx_gbps, "Gb/s", "what arrived, likewise"),
                    column("tx_share", &R::tx_share, "", "tx_gbps over its expected ceiling"),
                    column("rx_share", &R::rx_share, "", "rx_gbps over its expected ceiling"),
                    column("has_tx_flow", &R::has_tx_flow, "", "it was to transmit"),
                    column("has_rx_flow", &R::has_rx_flow, "", "it was to receive"),
                    column("resting", &R::resting, "", "it had no flow, copy or collective"),
                    column("over_ceiling", &R::over_ceiling, "", "a rate is above its link's"));
  }
};

struct HostSummary : SummaryKey {
  std::string host;
  std::optional<double> tx_gbps, rx_gbps;

  static constexpr const char* table = "summaries/hosts";
  static constexpr auto columns() {
    using R = HostSummary;
    return with_key(column("host", &R::host, "", "its name"),
                    column("tx_gbps", &R::tx_gbps, "Gb/s", "what left its endpoints"),
                    column("rx_gbps", &R::rx_gbps, "Gb/s", "what reached them"));
  }
};

struct FlowSummary : SummaryKey, ExtraFigures<std::int64_t> {
  Rank src{}, dst{};
  FlowStatus status{};
  std::optional<std::int64_t> bytes, ops, queue_drops, processing_drops;
  std::optional<double> seconds, gbps, worst_gbps, longest_stall_us;
  bool coarse{}, over_ceiling{};
  Times latency_us;

  static constexpr const char* table = "summaries/flows";
  static constexpr auto columns() {
    using R = FlowSummary;
    return std::tuple_cat(
        with_key(column("src", &R::src, "", "the initiator's rank"),
                 column("dst", &R::dst, "", "the target's rank"),
                 column("status", &R::status, "", "the worst of its windows"),
                 column("bytes", &R::bytes, "B", "payload known to have arrived"),
                 column("ops", &R::ops, "operations", "messages, likewise"),
                 column("seconds", &R::seconds, "s", "how long it counted while connected"),
                 column("gbps", &R::gbps, "Gb/s", "bytes over seconds; null unless ok"),
                 column("coarse", &R::coarse, "", "it was so in some window"),
                 column("over_ceiling", &R::over_ceiling, "", "it was so in some window"),
                 column("worst_gbps", &R::worst_gbps, "Gb/s", "the lowest in `flows`"),
                 column("longest_stall_us", &R::longest_stall_us, "us", "the longest in `flows`")),
        ExtraFigures::columns(),
        std::tuple{
            column("latency_us", &R::latency_us, "us", "from when an operation was due"),
            column("queue_drops", &R::queue_drops, "operations", "the sum in `flows`"),
            column("processing_drops", &R::processing_drops, "operations", "the sum in `flows`")});
  }
};

struct RepeatSummary : SummaryKey {
  std::optional<double> gbps, p50_us, p99_us;

  static constexpr const char* table = "summaries/repeats";
  static constexpr auto columns() {
    using R = RepeatSummary;
    return with_key(column("gbps", &R::gbps, "Gb/s", "one repeat's total; the rows are in order"),
                    column("p50_us", &R::p50_us, "us", "its median latency, or iteration"),
                    column("p99_us", &R::p99_us, "us", "its 99th percentile"));
  }
};

/// One bucket of a histogram over all flows and windows.
struct BucketSummary : SummaryKey {
  Timed timed{};
  std::int64_t from_ns{}, below_ns{}, count{};

  static constexpr const char* table = "summaries/histograms";
  static constexpr auto columns() {
    using R = BucketSummary;
    return with_key(column("timed", &R::timed, "", "as in `histograms`"),
                    column("from_ns", &R::from_ns, "ns", "where the bucket starts"),
                    column("below_ns", &R::below_ns, "ns", "where the next starts"),
                    column("count", &R::count, "", "samples in it, of all flows"));
  }
};

/// One rank's part in an NCCL group, or one stream of copies.
struct StreamSummary : SummaryKey {
  Rank rank{};
  std::optional<Rank> from, to;
  FlowStatus status{};
  std::string cause;
  std::optional<double> gbps;
  bool slowest{};

  static constexpr const char* table = "summaries/streams";
  static constexpr auto columns() {
    using R = StreamSummary;
    return with_key(column("rank", &R::rank, "", "a member of a group, or who made the copies"),
                    column("from_rank", &R::from, "", "as in `gpu_copies`; null for a member"),
                    column("to_rank", &R::to, "", "likewise"),
                    column("status", &R::status, "", "the worst of its windows"),
                    column("cause", &R::cause, "", "what happened, unless it is ok"),
                    column("gbps", &R::gbps, "Gb/s", "a copy's rate, or a member's bus bandwidth"),
                    column("slowest", &R::slowest, "", "it is, or held back the slowest group"));
  }
};

/// The part of a workload's summary that the reports print.
struct WorkloadSummary : WorkloadFigures {
  /// The endpoints are indexed by rank.
  std::vector<EndpointSummary> endpoints;
  std::vector<HostSummary> hosts;

  std::vector<Rank> ranks_that_are(bool EndpointSummary::*flag) const {
    std::vector<Rank> ranks;
    for (const EndpointSummary& each : endpoints) {
      if (each.*flag) ranks.push_back(each.rank);
    }
    return ranks;
  }
};

}  // namespace fabricmark
