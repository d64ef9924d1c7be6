#pragma once

// What a run's `topology` said, before anything that was found took its place. A retest checks the
// cabling against it again. Each record is a table of the result file.

#include "model/fabric_map.hpp"

namespace fabricmark {

struct PlannedSwitch : SwitchRecord {
  static constexpr const char* table = "fabric/planned_switches";
  static constexpr bool is_sparse = true;
  static constexpr auto columns() {
    return std::tuple_cat(SwitchRecord::columns(),
                          std::tuple{column("heard_only", &SwitchRecord::is_heard_only, "",
                                            "only its neighbours' LLDP output shows it")});
  }
};

struct PlannedNic : NicPortRecord {
  static constexpr const char* table = "fabric/planned_nics";
  static constexpr bool is_sparse = true;
};

struct PlannedCable : CableRecord {
  static constexpr const char* table = "fabric/planned_cables";
  static constexpr bool is_sparse = true;
};

/// It has no forwarding tables, since a repair changes them.
struct StoredPlan {
  std::vector<PlannedSwitch> switches{};
  std::vector<PlannedNic> nics{};
  std::vector<PlannedCable> cables{};

  static StoredPlan of(const FabricMap& map) {
    StoredPlan plan;
    for (const SwitchRecord& each : map.switches) plan.switches.push_back({each});
    for (const NicPortRecord& each : map.nics) plan.nics.push_back({each});
    for (const CableRecord& each : map.cables) plan.cables.push_back({each});
    for (PlannedNic& each : plan.nics) each.rank.reset();
    return plan;
  }
  FabricMap map() const {
    return {{switches.begin(), switches.end()},
            {nics.begin(), nics.end()},
            {cables.begin(), cables.end()}};
  }
  bool is_empty() const { return switches.empty(); }

  static auto members(auto& self) { return std::tie(self.switches, self.nics, self.cables); }
};

}  // namespace fabricmark
