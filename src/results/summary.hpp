#pragma once

#include "results/confidence.hpp"
#include "results/tally.hpp"

namespace fabricmark {

struct Spread {
  double min{};
  double median{};
  double max{};
};

/// Nullopt for no values.
std::optional<Spread> spread_of(std::vector<double> values);

/// What left or reached one endpoint. Nullopt where it has no flow that is ok.
struct Rates {
  std::optional<double> tx;
  std::optional<double> rx;
};

/// One workload of a case, in Gb/s. Sums hold every byte that arrived, also over flows that failed
/// later; the figures per flow and the fairness cover only the flows that are ok.
struct WorkloadSummary {
  std::optional<double> gbps;
  std::optional<double> mops;
  /// Some endpoint both transmits and receives, so the total is a sum of directions.
  bool two_way{};
  std::int64_t failed_flows{};
  std::int64_t starved_flows{};
  std::int64_t unconfirmed_flows{};
  /// Those whose generator could not hold its rate.
  std::int64_t flows_behind{};
  std::int64_t coarse_flows{};
  std::int64_t flows_over_ceiling{};
  std::optional<Spread> per_flow;
  std::optional<Spread> endpoint_tx;
  std::optional<Spread> endpoint_rx;
  std::optional<Spread> host_tx;
  std::optional<Spread> host_rx;
  /// Jain's index: 1 when all flows are equal, 1/n when one of n has it all.
  std::optional<double> fairness;
  /// By rank.
  std::vector<Rates> endpoints;
  std::map<std::string, Rates> hosts;
  std::vector<FlowTotal> slowest;
  std::vector<Rank> resting;
  std::vector<Rank> endpoints_over_ceiling;
  CeilingShare ceiling;
  /// By rank, of the expected ceiling.
  std::vector<Rates> endpoint_shares;

  /// What left the initiators, where that need not be what arrived.
  std::optional<double> sent_gbps;
  /// By p99, or by the longest where flows have no histograms.
  std::vector<FlowTotal> highest_latency;
  /// The flows with the slowest interval, and with the longest stall.
  std::optional<FlowTotal> worst_interval;
  std::optional<FlowTotal> longest_stall;
  /// A worker never waited although more was wanted, so the figures are the CPU's and not the
  /// network's.
  std::optional<bool> generator_limited;
  /// In lock-step, the rank that its peers waited for longest.
  std::optional<Rank> straggler;

  // Over the repeats. In lock-step the times are those of an iteration.
  std::optional<Confidence> repeated_gbps;
  std::optional<Confidence> repeated_mean_us;
  std::optional<Confidence> repeated_p50_us;
  std::optional<Confidence> repeated_p99_us;
};

WorkloadSummary summarise(const WorkloadTally& workload, const std::vector<Endpoint>& endpoints);

}  // namespace fabricmark
