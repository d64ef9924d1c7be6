#include <algorithm>

#include "base/text.hpp"
#include "fabric/cabling/peer_checks.hpp"
#include "fabric/topology/names.hpp"

namespace fabricmark {
namespace {

/// Returns the greatest value that most of `values` reach. A cable is more often missing than
/// extra, so half will do among very few.
int reached_by_most(std::vector<int> values) {
  std::ranges::sort(values, std::greater());
  return values[values.size() <= 4 ? (values.size() - 1) / 2 : values.size() / 2];
}

class UplinkCheck {
 public:
  explicit UplinkCheck(const CablingGraph& graph) : graph_(graph), switches_(graph.size()) {
    for (int at = 0; at < graph.size(); ++at) read_switch(at);
    for (int at = 0; at < graph.size(); ++at) {
      for (const auto& [upper, trunks] : switches_[at].uplinks)
        switches_[upper].below.push_back(at);
    }
  }

  std::vector<CablingFault> run(std::set<int>& held) {
    name_isolated_leaves(held);
    // Switches that are cabled alike have the same peers, so those are worked out once.
    std::map<std::map<int, int>, Usual> by_cabling;
    for (int at = 0; at < graph_.size(); ++at) {
      if (switches_[at].uplinks.empty() || held.contains(at)) continue;
      std::map<int, int> cabling;
      for (const auto& [upper, trunks] : switches_[at].uplinks)
        cabling[upper] = cables_between(at, upper);
      const auto [usual, is_new] = by_cabling.try_emplace(cabling);
      if (is_new) usual->second = usual_for(at);
      if (usual->second.peers.size() < 2 || (graph_.is_heard_only(at) && usual->second.is_partial))
        continue;
      held.insert(at);
      judge(at, usual->second);
    }
    return faults_;
  }

 private:
  struct Switch {
    /// The trunks to each higher switch are in the order of their ports here.
    std::map<int, std::vector<const Trunk*>> uplinks;
    int uplink_count = 0;
    int downlink_count = 0;
    std::vector<int> below;
    std::set<std::string> cabled_ports;
  };

  struct Usual {
    std::vector<int> peers;
    int uplinks = 0;
    /// This is the most that one of them has below so many uplinks.
    int downlinks = 0;
    /// This has the usual number of cables to each switch, if those add up to `uplinks`.
    std::map<int, int> cables_to;
    /// A switch above them does not list its own cables.
    bool is_partial{};
  };

  /// A leaf without trunks is cut off if NICs like its own are mostly on leaves that have uplinks.
  void name_isolated_leaves(std::set<int>& held) {
    const auto kind_of = [&](int at, int row) {
      const NicPortRecord& nic = graph_.map().nics[row];
      return std::tuple(graph_.map().switches[at].subnet, form_of(nic.host), nic.device);
    };
    std::map<decltype(kind_of(0, 0)), std::vector<int>> uplinks_of_kind;
    for (int at = 0; at < graph_.size(); ++at) {
      for (const int row : graph_.nics_at(at))
        uplinks_of_kind[kind_of(at, row)].push_back(switches_[at].uplink_count);
    }
    for (auto& [kind, uplinks] : uplinks_of_kind) std::ranges::sort(uplinks);
    for (int at = 0; at < graph_.size(); ++at) {
      if (!graph_.trunks_at(at).empty() || graph_.nics_at(at).empty() || graph_.is_heard_only(at) ||
          held.contains(at))
        continue;
      std::vector<int> usual;
      for (const int row : graph_.nics_at(at)) {
        const std::vector<int>& uplinks = uplinks_of_kind.at(kind_of(at, row));
        usual.push_back(uplinks[uplinks.size() / 2]);
      }
      const int expected = reached_by_most(usual);
      if (expected == 0) continue;
      held.insert(at);
      faults_.push_back({.kind = FindingKind::few_uplinks,
                         .reference = CablingReference::peers,
                         .cable = {{graph_.name(at)}},
                         .expected_count = expected});
    }
  }

  void read_switch(int at) {
    Switch& its = switches_[at];
    its.downlink_count = static_cast<int>(graph_.nics_at(at).size());
    for (const int nic : graph_.nics_at(at))
      its.cabled_ports.insert(graph_.map().nics[nic].switch_port);
    int crosslinks = 0;
    for (const int each : graph_.trunks_at(at)) {
      const Trunk& trunk = graph_.trunks()[each];
      its.cabled_ports.insert(trunk.port_at(at));
      if (graph_.tier(trunk.from) == graph_.tier(trunk.to)) {
        ++crosslinks;
      } else if (trunk.to == at) {
        ++its.downlink_count;
      } else if (!trunk.cable.port.empty()) {
        its.uplinks[trunk.to].push_back(&trunk);
        ++its.uplink_count;
      }
    }
    // In a mesh, a switch has no uplinks to speak of.
    if (crosslinks > its.uplink_count) its.uplinks.clear();
    for (auto& [upper, trunks] : its.uplinks)
      std::ranges::sort(trunks, natural_less, [](const Trunk* each) { return each->cable.port; });
  }

  int cables_between(int lower, int upper) const {
    const auto found = switches_[lower].uplinks.find(upper);
    return found != switches_[lower].uplinks.end() ? static_cast<int>(found->second.size()) : 0;
  }

  /// The peers of a switch, itself included, share at least half of the switches above it, or else
  /// any.
  std::vector<int> peers_of(int at) const {
    std::map<int, std::size_t> shared;
    for (const auto& [upper, trunks] : switches_[at].uplinks) {
      for (const int other : switches_[upper].below) {
        if (graph_.tier(other) == graph_.tier(at)) ++shared[other];
      }
    }
    std::vector<int> close;
    std::vector<int> all;
    for (const auto& [other, count] : shared) {
      all.push_back(other);
      if (2 * count >= switches_[at].uplinks.size()) close.push_back(other);
    }
    return close.size() > 1 ? close : all;
  }

  Usual usual_for(int at) const {
    Usual usual{peers_of(at)};
    std::vector<int> uplinks;
    std::map<int, std::vector<int>> cables_to;
    for (const int other : usual.peers) {
      uplinks.push_back(switches_[other].uplink_count);
      for (const auto& [upper, trunks] : switches_[other].uplinks)
        cables_to[upper].push_back(static_cast<int>(trunks.size()));
    }
    usual.uplinks = reached_by_most(uplinks);

    int sum = 0;
    for (auto& [upper, counts] : cables_to) {
      counts.resize(usual.peers.size());
      usual.is_partial = usual.is_partial || graph_.is_heard_only(upper);
      sum += usual.cables_to[upper] = reached_by_most(counts);
    }
    // Where many lack a cable each, no count of uplinks is usual, though every cable is.
    if (sum < usual.uplinks || sum > std::ranges::max(uplinks)) {
      usual.cables_to.clear();
    } else {
      usual.uplinks = sum;
    }
    for (const int other : usual.peers) {
      if (switches_[other].uplink_count == usual.uplinks)
        usual.downlinks = std::max(usual.downlinks, switches_[other].downlink_count);
    }
    return usual;
  }

  /// Returns the ports by which most of the peers reach a switch.
  Strings usual_ports(const Usual& usual, int upper) const {
    Majority<Strings> ports;
    for (const int other : usual.peers) {
      if (cables_between(other, upper) != usual.cables_to.at(upper)) continue;
      Strings its;
      for (const Trunk* trunk : switches_[other].uplinks.at(upper))
        its.push_back(trunk->cable.port);
      ports.add(its);
    }
    return ports.value().value_or(Strings());
  }

  /// Returns the ports by which most of the switches above reach this one with so many cables.
  Strings usual_far_ports(int at, int cables) const {
    Majority<Strings> ports;
    for (const auto& [upper, trunks] : switches_[at].uplinks) {
      Strings its;
      for (const Trunk* trunk : trunks) its.push_back(trunk->cable.to_port);
      if (std::ssize(its) == cables) ports.add(its);
    }
    return ports.value().value_or(Strings());
  }

  /// Lists the cables to a switch that are missing. It gives the ports at an end only if just as
  /// many of the usual ones are vacant.
  std::vector<CablingEnds> missing_to(int at, const Usual& usual, int upper) const {
    const int lacking = usual.cables_to.at(upper) - cables_between(at, upper);
    if (lacking <= 0) return {};
    const auto vacant = [&](Strings ports, int on) {
      std::erase_if(ports, [&](auto& port) { return switches_[on].cabled_ports.contains(port); });
      return std::ssize(ports) == lacking ? ports : Strings(lacking);
    };
    const Strings near = vacant(usual_ports(usual, upper), at);
    const Strings far = vacant(usual_far_ports(at, usual.cables_to.at(upper)), upper);
    std::vector<CablingEnds> missing;
    missing.reserve(lacking);
    for (int each = 0; each < lacking; ++each)
      missing.push_back({{graph_.name(at), near[each]}, {graph_.name(upper), far[each]}});
    return missing;
  }

  /// With all its uplinks, a switch may still have one that leads elsewhere than that port of its
  /// peers does.
  void name_misplaced(int at, const Usual& usual) {
    std::vector<int> lacking;
    for (const auto& [upper, cables] : usual.cables_to)
      lacking.insert(lacking.end(), std::max(0, cables - cables_between(at, upper)), upper);
    if (lacking.size() != 1 || usual.peers.size() < 3) return;
    const Strings ports = usual_ports(usual, lacking[0]);
    for (const auto& [upper, trunks] : switches_[at].uplinks) {
      for (const Trunk* trunk : trunks) {
        if (upper == lacking[0] || std::ranges::count(ports, trunk->cable.port) == 0) continue;
        const CablingEnds cable = trunk->seen_from(at);
        if (const auto partner = unswapped_.find({lacking[0], upper});
            partner != unswapped_.end()) {
          faults_[partner->second].kind = FindingKind::swapped_cables;
          faults_[partner->second].other = cable;
          unswapped_.erase(partner);
          return;
        }
        unswapped_.emplace(std::pair(upper, lacking[0]), faults_.size());
        return faults_.push_back({.kind = FindingKind::wrong_port,
                                  .reference = CablingReference::peers,
                                  .cable = cable,
                                  .proper = CablingEnds{cable.from, {graph_.name(lacking[0])}},
                                  .is_inferred = true});
      }
    }
  }

  /// Returns a trunk that stays in its tier, from a port by which the peers reach a switch.
  std::optional<CablingEnds> stray_uplink(int at, const Usual& usual, int upper) const {
    const Strings ports = usual_ports(usual, upper);
    for (const int each : graph_.trunks_at(at)) {
      const Trunk& trunk = graph_.trunks()[each];
      if (graph_.tier(trunk.from) == graph_.tier(trunk.to) &&
          std::ranges::count(ports, trunk.port_at(at)) > 0)
        return trunk.seen_from(at);
    }
    return std::nullopt;
  }

  void judge(int at, const Usual& usual) {
    const Switch& its = switches_[at];
    const int lacking = usual.uplinks - its.uplink_count;
    if (lacking <= 0) return name_misplaced(at, usual);
    // A switch with far fewer uplinks, and as much less below it, was built so.
    if (3 * lacking > usual.uplinks &&
        its.downlink_count * usual.uplinks <= usual.downlinks * its.uplink_count)
      return;
    std::vector<CablingEnds> missing;
    for (const auto& [upper, cables] : usual.cables_to)
      std::ranges::move(missing_to(at, usual, upper), std::back_inserter(missing));
    CablingFault fault{.kind = FindingKind::few_uplinks,
                       .reference = CablingReference::peers,
                       .cable = {{graph_.name(at)}},
                       .count = its.uplink_count,
                       .expected_count = usual.uplinks};
    const bool has_ports = std::ranges::all_of(missing, [](const CablingEnds& cable) {
      return !cable.from.port.empty() || !cable.to.port.empty();
    });
    if (std::ssize(missing) != lacking || (lacking > 1 && !has_ports))
      return faults_.push_back(fault);
    fault.kind = FindingKind::missing_cable;
    fault.is_inferred = true;
    if (lacking == 1 && usual.peers.size() > 2) {
      const std::string& upper = missing[0].to.switch_name;
      if (const auto stray = stray_uplink(at, usual, graph_.find(upper).value())) {
        fault.kind = FindingKind::wrong_port;
        fault.proper = CablingEnds{stray->from, {upper}};
        missing = {*stray};
      }
    }
    for (const CablingEnds& cable : missing) faults_.emplace_back(fault).cable = cable;
  }

  const CablingGraph& graph_;
  std::vector<Switch> switches_;
  std::vector<CablingFault> faults_;
  /// Each misplaced uplink is filed under the switch that it reaches, and the one that it should.
  std::multimap<std::pair<int, int>, std::size_t> unswapped_;
};

}  // namespace

std::vector<CablingFault> check_uplinks(const CablingGraph& graph, const PlanComparison& plan,
                                        std::set<int>& held) {
  held = plan.settled_switches;
  return UplinkCheck(graph).run(held);
}

}  // namespace fabricmark
