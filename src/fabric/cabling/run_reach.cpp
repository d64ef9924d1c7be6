#include "fabric/cabling/run_reach.hpp"

#include <algorithm>
#include <set>

namespace fabricmark {
namespace {

std::set<int> switches_from_leaf_upwards(const CablingGraph& graph, int leaf) {
  std::set<int> found{leaf};
  for (std::vector<int> open{leaf}; !open.empty();) {
    const int at = open.back();
    open.pop_back();
    for (const int row : graph.trunks_at(at)) {
      const Trunk& trunk = graph.trunks()[row];
      if (graph.is_uplink(trunk, at) && found.insert(trunk.other_than(at)).second)
        open.push_back(trunk.other_than(at));
    }
  }
  return found;
}

}  // namespace

RunReach::RunReach(const CablingGraph& graph, const std::vector<Endpoint>& endpoints)
    : graph_(&graph), is_reached_(graph.size(), true), uses_uplinks_(graph.size(), true) {
  const FabricMap& map = graph.map();
  std::set<std::string> unplaced;
  for (const Endpoint& each : endpoints) unplaced.insert(each.name());
  std::map<std::optional<std::int32_t>, std::set<int>> leaves_by_subnet;
  for (const NicPortRecord& nic : map.nics) {
    const auto leaf = graph.find(nic.switch_name);
    if (!leaf || !nic.rank || *nic.rank >= std::ssize(endpoints)) continue;
    leaves_by_subnet[map.switches[*leaf].subnet].insert(*leaf);
    unplaced.erase(endpoints[*nic.rank].name());
  }
  const bool is_tree = std::ranges::none_of(graph.trunks(), [&](const Trunk& each) {
    return graph.tier(each.from) == graph.tier(each.to);
  });
  if (endpoints.empty() || !unplaced.empty() || !is_tree) return;

  is_reached_.assign(graph.size(), false);
  uses_uplinks_.assign(graph.size(), false);
  for (const auto& [subnet, leaves] : leaves_by_subnet) {
    std::map<int, std::size_t> leaves_below;
    for (const int leaf : leaves) {
      is_reached_[leaf] = true;
      for (const int at : switches_from_leaf_upwards(graph, leaf)) ++leaves_below[at];
    }
    for (const auto& [at, count] : leaves_below) uses_uplinks_[at] = count < leaves.size();
  }
  for (const Trunk& trunk : graph.trunks()) {
    if (uses_uplinks_[trunk.from]) is_reached_[trunk.from] = is_reached_[trunk.to] = true;
  }
}

bool RunReach::has_switch(const std::string& name) const {
  const auto at = graph_->find(name);
  return !at || is_reached_[*at];
}

bool RunReach::has_trunk(const std::string& one, const std::string& other) const {
  const auto from = graph_->find(one);
  const auto to = graph_->find(other);
  if (!from || !to) return true;
  return (graph_->tier(*from) <= graph_->tier(*to) && uses_uplinks_[*from]) ||
         (graph_->tier(*to) <= graph_->tier(*from) && uses_uplinks_[*to]);
}

}  // namespace fabricmark
