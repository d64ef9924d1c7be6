#include <algorithm>

#include "base/text.hpp"
#include "fabric/cabling/peer_checks.hpp"
#include "fabric/topology/names.hpp"

namespace fabricmark {
namespace {

struct RailNic {
  int row{};
  int leaf{};
  std::string rail;
};
using RailHost = std::vector<RailNic>;

/// Judges hosts that have the same rails, if their part of the fabric is plainly rail-optimised.
class RailMajority {
 public:
  RailMajority(const CablingGraph& graph, const std::vector<RailHost>& hosts)
      : graph_(graph), hosts_(hosts) {
    for (const RailHost& host : hosts) {
      for (const RailNic& nic : host) rails_on_[nic.leaf].add(nic.rail);
    }
    for (const auto& [leaf, rails] : rails_on_) {
      const auto rail = rails.value();
      if (rail && rails.total > 1 && 3 * rails.count(*rail) >= 2 * rails.total)
        rail_of_[leaf] = *rail;
    }
  }

  /// Leaves out the NICs that are `held` already, and adds those that it judges.
  void judge(std::set<int>& held, std::vector<CablingFault>& faults) {
    if (!is_rail_optimised()) return;
    for (const RailHost& host : hosts_) {
      for (const RailNic& nic : host) {
        for (const RailNic& other : host) {
          if (fits(nic)) beside_[{nic.leaf, other.rail}].add(other.leaf);
        }
      }
    }
    std::vector<Stray> strays;
    for (const RailHost& host : hosts_) {
      for (const RailNic& nic : host) {
        const auto proper = proper_leaf(host, nic);
        const bool is_on_a_spine = proper && graph_.tier(nic.leaf) > graph_.tier(*proper);
        if ((!rail_of_.contains(nic.leaf) && !is_on_a_spine) || !held.insert(nic.row).second)
          continue;
        if (!fits(nic) || proper.value_or(nic.leaf) != nic.leaf) strays.push_back({&nic, proper});
      }
    }
    name(strays, faults);
  }

 private:
  struct Stray {
    const RailNic* nic;
    std::optional<int> proper_leaf;
  };

  bool fits(const RailNic& nic) const {
    return rail_of_.contains(nic.leaf) && rail_of_.at(nic.leaf) == nic.rail;
  }

  /// Nearly all NICs must be on a leaf of their own rail, or in a small fabric all but two.
  bool is_rail_optimised() const {
    int fitting = 0;
    int all = 0;
    std::set<std::string> rails;
    for (const auto& [leaf, its] : rails_on_) {
      all += its.total > 1 ? its.total : 0;
      if (!rail_of_.contains(leaf)) continue;
      fitting += its.count(rail_of_.at(leaf));
      rails.insert(rail_of_.at(leaf));
    }
    return rails.size() > 1 && (all - fitting <= 2 || 100 * fitting >= 85 * all);
  }

  /// Returns the leaf to which the neighbours of a host have cabled this rail.
  std::optional<int> proper_leaf(const RailHost& host, const RailNic& nic) {
    Majority<int> leaves;
    for (const RailNic& other : host) {
      // A host whose only two NICs are swapped has neighbours all the same.
      if (fits(nic) && (&other == &nic || !fits(other))) continue;
      if (const auto leaf = beside_[{other.leaf, nic.rail}].value();
          leaf && (fits(other) || host.size() == 2))
        leaves.add(*leaf);
    }
    // With two rails, nothing says which of a host's two NICs is in the wrong group of leaves.
    return fits(nic) && leaves.total < 2 ? std::nullopt : leaves.value();
  }

  void name(const std::vector<Stray>& strays, std::vector<CablingFault>& faults) const {
    std::vector<CablingFault> named;
    std::multimap<std::pair<int, int>, std::size_t> unswapped;
    for (const auto& [nic, proper] : strays) {
      const CablingEnds cable = graph_.nic_cable(nic->row);
      if (const auto partner = unswapped.find({proper.value_or(-1), nic->leaf});
          partner != unswapped.end()) {
        named[partner->second].kind = FindingKind::swapped_cables;
        named[partner->second].other = cable;
        unswapped.erase(partner);
        continue;
      }
      const Majority<std::string>& rails = rails_on_.at(nic->leaf);
      CablingFault fault{.kind = FindingKind::wrong_port,
                         .reference = CablingReference::rail,
                         .cable = cable,
                         .is_inferred = true};
      if (const auto rail = rail_of_.find(nic->leaf); rail != rail_of_.end()) {
        // Another leaf of the right rail is no fault, unless a swap explains it.
        fault.kind = fits(*nic) ? FindingKind::none : FindingKind::wrong_rail;
        fault.count = rails.count(rail->second);
        fault.expected_count = rails.total;
        fault.leaf_rail = fits(*nic) ? "" : rail->second;
      }
      if (proper) {
        fault.proper = {cable.from, {graph_.name(*proper)}};
        unswapped.emplace(std::pair(nic->leaf, *proper), named.size());
      }
      named.push_back(fault);
    }
    std::ranges::copy_if(named, std::back_inserter(faults),
                         [](const CablingFault& each) { return each.kind != FindingKind::none; });
  }

  const CablingGraph& graph_;
  const std::vector<RailHost>& hosts_;
  std::map<int, Majority<std::string>> rails_on_;
  std::map<int, std::string> rail_of_;
  /// For a leaf and a rail, these are the leaves of that rail's NICs of the hosts on the first.
  std::map<std::pair<int, std::string>, Majority<int>> beside_;
};

/// `rail_of` names the rail of a NIC, or gives an empty text. Hosts are compared if `kind_of` gives
/// them the same value.
void judge_rails(const CablingGraph& graph, const auto& rail_of, const auto& kind_of,
                 std::set<int>& held, std::vector<CablingFault>& faults) {
  std::map<std::string, RailHost> hosts;
  for (int leaf = 0; leaf < graph.size(); ++leaf) {
    for (const int row : graph.nics_at(leaf)) {
      const NicPortRecord& nic = graph.map().nics[row];
      if (auto rail = rail_of(nic); !rail.empty() && !nic.host.empty())
        hosts[nic.host].push_back({row, leaf, std::move(rail)});
    }
  }
  std::map<std::set<std::string>, std::vector<RailHost>> kinds;
  for (const auto& [name, host] : hosts) {
    std::set<std::string> rails;
    for (const RailNic& nic : host) rails.insert(nic.rail);
    // A name that has a rail twice, such as localhost, stands for several hosts.
    if (rails.size() == host.size()) kinds[kind_of(name, rails)].push_back(host);
  }
  for (const auto& [kind, its_hosts] : kinds) RailMajority(graph, its_hosts).judge(held, faults);
}

}  // namespace

std::vector<CablingFault> check_rails(const CablingGraph& graph, const PlanComparison& plan,
                                      const std::vector<Endpoint>& endpoints, std::set<int>& held) {
  std::vector<CablingFault> faults;
  std::map<std::string, std::set<std::string>> run_rails;
  const auto rail_name = [](const Endpoint& each) { return "rail " + std::to_string(each.rail); };
  for (const Endpoint& each : endpoints) run_rails[each.host].insert(rail_name(each));
  held = plan.settled_nics;
  judge_rails(
      graph,
      [&](const NicPortRecord& nic) {
        return nic.rank && *nic.rank < std::ssize(endpoints) ? rail_name(endpoints[*nic.rank]) : "";
      },
      [&](const std::string& host, const auto& /*seen*/) { return run_rails[host]; }, held, faults);
  // Outside the run a NIC's name is its rail, among hosts whose NICs have the same names.
  judge_rails(
      graph, [](const NicPortRecord& nic) { return nic.device; },
      [](const std::string& host, std::set<std::string> rails) {
        rails.insert(form_of(host));
        return rails;
      },
      held, faults);
  return faults;
}

}  // namespace fabricmark
