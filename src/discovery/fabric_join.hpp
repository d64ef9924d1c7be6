#pragma once

// Joins what was found with the plan, into the map that a run goes by.

#include "discovery/subnet.hpp"
#include "discovery/traces.hpp"

namespace fabricmark {

/// What the fabric has said of itself.
struct FoundFabric {
  FabricMap map{};
  DiscoveryTraces traces{};
  DiscoveryGaps gaps{};
  std::vector<CablingEnd> inactive{};

  /// Adds an InfiniBand subnet, which has this number from now on.
  void add_subnet(SubnetDiscovery subnet, std::int32_t number);
  /// Notes that a subnet could not be read from some port.
  void add_refusal(const SubnetRefusal& refusal);
  /// Adds switches that are not yet there, with all that is theirs. One whose name is taken gets
  /// its ID behind it.
  void add(FabricMap part);
};

struct JoinedFabric {
  /// It has its tiers.
  FabricMap map{};
  CablingCheck check{};
  /// The first NIC of the run whose LID is not the one that the plan's forwarding tables are for.
  std::optional<Rank> stale_lid{};
  bool addresses_miss_plan{};
  /// Some of the check's faults are those of a saved subnet, since none could be read.
  bool has_faults_of_dump{};
};

/// A run goes by the plan where nothing was found, if it is believed. `topology` shows only what
/// was found.
enum class PlanUse : std::int8_t { check, complete };

/// Checks what was found against the plan. Both maps must have their ranks. Gives each endpoint its
/// switch, unless only traces suggest one.
JoinedFabric join_fabric(FoundFabric found, FabricMap plan, std::vector<Endpoint>& endpoints,
                         PlanUse use);

}  // namespace fabricmark
