#pragma once

#include "model/fabric_map.hpp"

namespace fabricmark {

/// Gives each switch its tier. A switch that no cables join to a NIC has none.
void assign_tiers(FabricMap& map);

/// The switches of one tier, and the cables that leave them.
struct Tier {
  std::int32_t tier{};
  std::int64_t switches{};
  std::int64_t nics{};
  std::int64_t uplinks{};
  /// These cables join two switches of the tier.
  std::int64_t crosslinks{};
  /// The rate of what comes into a switch from below, over that of its uplinks. Where some rate is
  /// unknown, cables are counted. The figures are null without uplinks that have ports.
  std::optional<double> oversubscription{};
  std::optional<double> worst_oversubscription{};
  std::string worst_switch{};

  static constexpr auto columns() {
    using R = Tier;
    return std::tuple{
        column("tier", &R::tier, "", "1 for the leaves"),
        column("switches", &R::switches, "", "its switches"),
        column("nics", &R::nics, "", "the NIC ports on them"),
        column("uplinks", &R::uplinks, "", "their cables to the tier above"),
        column("crosslinks", &R::crosslinks, "", "the cables between two of them"),
        column("oversubscription", &R::oversubscription, "", "that of the tier as a whole"),
        column("worst_oversubscription", &R::worst_oversubscription, "",
               "that of its worst switch"),
        column("worst_switch", &R::worst_switch, "", "that switch")};
  }
};

/// Sums up the tiers of a map that has them, from the leaves upwards.
std::vector<Tier> summarise_tiers(const FabricMap& map);

}  // namespace fabricmark
