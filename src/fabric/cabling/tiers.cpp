#include "fabric/cabling/tiers.hpp"

#include <algorithm>
#include <set>

#include "base/containers.hpp"

namespace fabricmark {
namespace {

/// Tiers are distances from the leaves. A few hosts do not make a switch a leaf, and the lack of
/// hosts does not put one above the spines.
class TierFinder {
 public:
  explicit TierFinder(const CablingGraph& graph)
      : graph_(graph), neighbours_(graph.size()), distances_(graph.size()), tiers_(graph.size()) {
    for (const Trunk& trunk : graph.trunks()) {
      if (trunk.from == trunk.to) continue;
      neighbours_[trunk.from].insert(trunk.to);
      neighbours_[trunk.to].insert(trunk.from);
    }
  }

  std::vector<int> find() {
    std::vector<bool> seen(graph_.size());
    for (int first = 0; first < graph_.size(); ++first) {
      if (seen[first]) continue;
      seen[first] = true;
      std::vector<int> joined{first};
      for (std::size_t next = 0; next < joined.size(); ++next) {
        for (const int other : neighbours_[joined[next]]) {
          if (!seen[other]) joined.push_back(other);
          seen[other] = true;
        }
      }
      climb_from(plain_leaves(joined));
    }
    return tiers_;
  }

 private:
  double share_of_nics(int at) const {
    const auto nics = static_cast<double>(graph_.nics_at(at).size());
    return nics > 0 ? nics / (nics + static_cast<double>(graph_.trunks_at(at).size())) : 0;
  }

  /// A plain leaf gives nearly as much of itself to NICs as the switch of the median NIC does.
  std::vector<int> plain_leaves(std::vector<int> switches) const {
    std::vector<double> shares;
    for (const int at : switches)
      shares.insert(shares.end(), graph_.nics_at(at).size(), share_of_nics(at));
    if (shares.empty()) return {};
    std::ranges::sort(shares);
    const double least = shares[shares.size() / 2] * 0.7;
    std::erase_if(switches, [&](int at) {
      const bool is_an_end = !graph_.nics_at(at).empty() && neighbours_[at].size() == 1;
      return share_of_nics(at) < least && !is_an_end;
    });
    return switches;
  }

  void climb_from(std::vector<int> reached) {
    for (const int leaf : reached) distances_[leaf] = tiers_[leaf] = 1;
    for (std::size_t next = 0; next < reached.size(); ++next) {
      const int at = reached[next];
      if (distances_[at] > 1) tiers_[at] = tier_of(at);
      for (const int other : neighbours_[at]) {
        if (distances_[other] != 0) continue;
        distances_[other] = distances_[at] + 1;
        reached.push_back(other);
      }
    }
  }

  int tier_of(int at) const {
    std::vector<int> nearer;
    std::ranges::copy_if(neighbours_[at], std::back_inserter(nearer),
                         [&](int other) { return distances_[other] == distances_[at] - 1; });
    const int by_way_of =
        *std::ranges::max_element(nearer, {}, [&](int its) { return tiers_[its]; });
    const int tier = tiers_[by_way_of];
    if (tier == 1) return 2;
    // A way that has begun to descend goes on downwards.
    const bool is_below = tier < distances_[by_way_of] || share_of_nics(at) >= 0.25 ||
                          (has_ports(at) && joins_nothing_new(nearer, tier - 1));
    return is_below ? tier - 1 : tier + 1;
  }

  bool has_ports(int at) const {
    return std::ranges::any_of(graph_.trunks_at(at),
                               [&](int trunk) { return graph_.trunks()[trunk].has_ports(); });
  }

  /// A higher tier is there to join switches that no one switch of the tier below them joins.
  bool joins_nothing_new(const std::vector<int>& switches, int tier_below) const {
    std::map<int, std::size_t> joined;
    for (const int each : switches) {
      for (const int other : neighbours_[each]) {
        if (tiers_[other] == tier_below && 4 * ++joined[other] > 3 * switches.size()) return true;
      }
    }
    return false;
  }

  const CablingGraph& graph_;
  std::vector<std::set<int>> neighbours_;
  std::vector<int> distances_;
  std::vector<int> tiers_;
};

/// The cables on one side of a switch, or of several.
struct SideCapacity {
  double cables = 0;
  double gbps = 0;
  bool has_rates = true;

  void add(std::optional<double> rate) { add(SideCapacity{1, rate.value_or(0), rate > 0}); }
  void add(const SideCapacity& more) {
    cables += more.cables;
    gbps += more.gbps;
    has_rates = has_rates && more.has_rates;
  }
  double over(const SideCapacity& other) const {
    return has_rates && other.has_rates ? gbps / other.gbps : cables / other.cables;
  }
};

}  // namespace

std::vector<int> find_tiers(const CablingGraph& graph) { return TierFinder(graph).find(); }

void assign_tiers(FabricMap& map) {
  const CablingGraph graph(map);
  for (int at = 0; at < graph.size(); ++at)
    map.switches[at].tier = graph.tier(at) > 0 ? std::optional(graph.tier(at)) : std::nullopt;
}

std::vector<Tier> summarise_tiers(const CablingGraph& graph) {
  std::map<int, Tier> tiers;
  std::map<int, std::pair<SideCapacity, SideCapacity>> totals;
  for (int at = 0; at < graph.size(); ++at) {
    Tier& tier = tiers[graph.tier(at)];
    if (graph.tier(at) > 0) tier.tier = graph.tier(at);
    ++tier.switches;
    tier.nics += std::ssize(graph.nics_at(at));
    SideCapacity below;
    SideCapacity above;
    bool is_counted = true;
    for (const int nic : graph.nics_at(at)) below.add(graph.map().nics[nic].gbps);
    for (const int each : graph.trunks_at(at)) {
      const Trunk& trunk = graph.trunks()[each];
      is_counted = is_counted && trunk.has_ports();
      if (graph.tier(trunk.from) == graph.tier(trunk.to)) {
        tier.crosslinks += trunk.from == at ? 1 : 0;
      } else {
        (trunk.from == at ? above : below).add(trunk.cable.gbps);
      }
    }
    tier.uplinks += static_cast<std::int64_t>(above.cables);
    if (!is_counted || above.cables == 0 || below.cables == 0) continue;
    auto& [all_below, all_above] = totals[graph.tier(at)];
    all_below.add(below);
    all_above.add(above);
    tier.oversubscription = all_below.over(all_above);
    if (below.over(above) > tier.worst_oversubscription) {
      tier.worst_oversubscription = below.over(above);
      tier.worst_switch = graph.name(at);
    }
  }
  return values_of(tiers);
}

}  // namespace fabricmark
