#pragma once

// What a few traces for each NIC show of a routed Ethernet fabric.

#include "fabric/cabling/cabling_check.hpp"
#include "model/paths.hpp"

namespace fabricmark {

/// Each NIC traces so many keys to others of its rail. A leaf that has as many uplinks as NICs then
/// misses one uplink in 3,000.
inline constexpr int traces_per_nic = 8;

struct DiscoveryTraces {
  /// Each rank's IP subnet; empty for one that cannot trace.
  Strings subnets{};
  std::vector<TraceRecord> records{};
};

/// The row of each rank's NIC in a map whose ranks are set, or null.
std::vector<const NicPortRecord*> rows_by_rank(const FabricMap& map,
                                               const std::vector<Endpoint>& endpoints);

/// Each NIC traces to the next on its planned leaf, and to a few others of its rail. No router lies
/// within a subnet, so a fabric with one for each rail gets none.
std::vector<KeyedPath> choose_traces(const std::vector<Endpoint>& endpoints, const Strings& subnets,
                                     const FabricMap& found, const FabricMap& plan);

/// Some of `paths`, to be traced again, which shows whether the switches route adaptively.
std::vector<KeyedPath> choose_repeats(const std::vector<KeyedPath>& paths);

/// Adds to `found` the NICs that it lacks, and whose leaf shows by the plan's addresses of trunks.
void locate_by_addresses(const std::vector<Endpoint>& endpoints, const DiscoveryTraces& traces,
                         const FabricMap& plan, FabricMap& found);

/// Whether the plan has addresses of trunks, and switches answered, but none from one of them.
bool addresses_miss_plan(const DiscoveryTraces& traces, const FabricMap& plan);

/// The pairs of NICs for which the number of routers between them tests the plan.
std::vector<LeafSharing> find_leaf_sharing(const std::vector<Endpoint>& endpoints,
                                           const DiscoveryTraces& traces, const FabricMap& plan);

/// Adds the trunks that the traces crossed to a map without cables, and the NICs and switches that
/// it lacks. Such a switch is named by one of its addresses.
void add_traced_fabric(const std::vector<Endpoint>& endpoints, const DiscoveryTraces& traces,
                       FabricMap& map);

}  // namespace fabricmark
