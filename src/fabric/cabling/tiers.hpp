#pragma once

#include "fabric/cabling/cabling_graph.hpp"

namespace fabricmark {

/// Gives each switch its tier. A switch that no cables join to a NIC has none.
void assign_tiers(FabricMap& map);

/// Returns the tier of each switch, or 0. It reads only the graph's cables and NICs.
std::vector<int> find_tiers(const CablingGraph& graph);

/// The switches of one tier, and the cables that leave them.
struct Tier {
  std::optional<std::int32_t> tier{};
  std::int64_t switches{};
  std::int64_t nics{};
  std::int64_t uplinks{};
  std::int64_t crosslinks{};
  /// This is the rate of what comes into the switches from below, over that of their uplinks. Where
  /// some rate is unknown, cables are counted. It is null unless all uplinks have ports.
  std::optional<double> oversubscription{};
  std::optional<double> worst_oversubscription{};
  std::string worst_switch{};

  static constexpr auto columns() {
    using R = Tier;
    return std::tuple{
        column("tier", &R::tier, "", "1 for the leaves; null for the switches that have none"),
        column("switches", &R::switches, "", "its switches"),
        column("nics", &R::nics, "", "the NIC ports on them"),
        column("uplinks", &R::uplinks, "", "their cables to higher tiers"),
        column("crosslinks", &R::crosslinks, "", "the cables between two of them"),
        column("oversubscription", &R::oversubscription, "", "that of the tier as a whole"),
        column("worst_oversubscription", &R::worst_oversubscription, "", "the highest of a switch"),
        column("worst_switch", &R::worst_switch, "", "that switch")};
  }
};

/// Sums up the tiers, from the leaves upwards.
std::vector<Tier> summarise_tiers(const CablingGraph& graph);

}  // namespace fabricmark
