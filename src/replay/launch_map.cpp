#include "replay/launch_map.hpp"

#include <set>

#include "fabric/topology/nic_matching.hpp"

namespace fabricmark {

void join_launch_map(FabricMap launch, FabricMap& stored) {
  if (stored.is_empty()) {
    stored = std::move(launch);
    return;
  }
  std::set<std::string> switches;
  for (const SwitchRecord& each : stored.switches) switches.insert(each.name);
  std::set<std::string> reached;
  const NicRows rows = pair_nics(stored, launch);
  for (std::size_t place = 0; place < rows.size(); ++place) {
    const NicPortRecord& nic = launch.nics[place];
    if (rows[place]) {
      NicPortRecord& known = stored.nics[*rows[place]];
      if (known.rank || !nic.rank) continue;
      std::tie(known.host, known.device, known.rank) = std::tie(nic.host, nic.device, nic.rank);
    } else if (nic.rank) {
      stored.nics.push_back(nic);
      reached.insert(nic.switch_name);
    }
  }
  for (const SwitchRecord& each : launch.switches) {
    if (reached.contains(each.name) && !switches.contains(each.name))
      stored.switches.push_back(each);
  }
}

}  // namespace fabricmark
