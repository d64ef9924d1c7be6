#pragma once

#include <functional>

#include "model/case.hpp"
#include "model/settings_fwd.hpp"
#include "patterns/pattern.hpp"

namespace fabricmark {

/// How many flows one rank is an end of.
struct FlowEnds {
  std::int64_t initiated = 0;
  std::int64_t targeted = 0;
};

/// Counts the flows that `targets_of` lists, for each of so many ranks.
std::vector<FlowEnds> count_ends(Rank ranks, const std::function<Ranks(Rank)>& targets_of);

/// A workload's flows, answered one rank at a time so that no rank lists the whole cluster's.
/// `table` and `workload` must outlive it.
class FlowMap {
 public:
  /// `groups` has a number for each rank: flows join equal numbers, and -1 takes no part. A ring
  /// closes around the endpoints that it loses, so that their neighbours still both send and
  /// receive.
  FlowMap(const EndpointTable& table, const Workload& workload, std::int64_t round = 0,
          std::vector<int> groups = {});
  FlowMap(const FlowMap&) = delete;
  FlowMap& operator=(const FlowMap&) = delete;

  /// The ranks that `self` initiates a flow to, in rising order.
  Ranks targets(Rank self) const { return peers_in_group(self, true); }
  /// The ranks that initiate a flow to `self`, in rising order.
  Ranks sources(Rank self) const { return peers_in_group(self, false); }

  /// Counts the flows of each rank. A full mesh takes time for its ranks, and not for its flows.
  std::vector<FlowEnds> ends() const;

  /// Throws an InputError, with the likely reason, if there is no flow at all.
  void require_flows() const;

 private:
  Ranks peers_in_group(Rank self, bool outgoing) const;
  Ranks peers(Rank self, bool outgoing) const;
  Ranks one_way(Rank self, bool outgoing) const;

  PatternInput input_;
  std::unique_ptr<Pattern> pattern_;
  std::vector<int> groups_;
};

/// Counts each case's rounds. Throws an InputError unless every workload fits the endpoints and has
/// a flow among them. Only the later cases of a sweep may need more endpoints, and are skipped.
void lay_out_cases(const EndpointTable& table, std::vector<Case>& cases);

/// Returns how many windows the workload needs to run all its flows. Then the flows repeat.
std::int64_t rounds_of(const EndpointTable& table, const Workload& workload);

/// The settings that decide a workload's flows or groups.
using FlowMapKey =
    std::tuple<PatternSettings, Mix, std::optional<std::tuple<Transport, Operation, Grouping>>>;
FlowMapKey flow_map_key(const WorkloadSettings& settings);

}  // namespace fabricmark
