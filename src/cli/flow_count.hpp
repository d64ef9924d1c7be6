#pragma once

#include "patterns/flow_map.hpp"

namespace fabricmark {

/// What `plan` counts of a workload's first round.
struct FlowCount {
  std::int64_t flows = 0;
  std::int64_t most_at_one_rank = 0;
  /// This counts one direction of the link.
  std::int64_t most_on_one_link = 0;
  std::int64_t resting = 0;
  std::int64_t fewest_initiated = INT64_MAX;
  /// This share is over all rounds, and is unknown without a topology.
  std::optional<double> leaving_switch;
};

FlowCount count_flows(const EndpointTable& table, const Workload& workload);
FlowCount count_flows(const std::vector<FlowEnds>& ranks);

/// Returns the share of flows that leave their switch. Of millions of flows, it takes a sample.
std::optional<double> share_leaving_switch(const EndpointTable& table, const Workload& workload);

/// Returns, for each rank, the GPUs whose memory its copies use. A collective has no targets.
std::vector<Ranks> targets_in_groups(const EndpointTable& table, const Workload& workload,
                                     std::int64_t round);

}  // namespace fabricmark
