// Holds the cables between switches to a plan.

#include <algorithm>

#include "fabric/cabling/plan_check.hpp"
#include "fabric/topology/names.hpp"

namespace fabricmark {
namespace {

/// Each step pairs planned trunks with found ones, and leaves the rest to the next.
class PlannedTrunks {
 public:
  PlannedTrunks(const PlanOverlay& overlay, PlanComparison& comparison)
      : overlay_(overlay),
        found_(overlay.found()),
        comparison_(comparison),
        is_taken_(found_.trunks().size()) {
    for (int each = 0; each < std::ssize(found_.trunks()); ++each) {
      const Trunk& trunk = found_.trunks()[each];
      found_at_[{trunk.from, port_key(trunk.cable.port)}] = each;
      found_at_[{trunk.to, port_key(trunk.cable.to_port)}] = each;
      untaken_between_[std::minmax(trunk.from, trunk.to)].insert(each);
      if (!overlay.planned_switch(trunk.from)) beside_unplanned_.insert(trunk.to);
      if (!overlay.planned_switch(trunk.to)) beside_unplanned_.insert(trunk.from);
    }
  }

  void compare() {
    read_plan();
    for (Planned& each : planned_) take_if_as_planned(each);
    const auto as_planned = std::ranges::count(is_taken_, true);
    for (Planned& each : planned_) take_if_swapped(each);
    for (Planned& each : planned_) take_if_on_other_ports(each);
    // If most ports differ, the plan numbers them in another way, as by cage or from 0.
    if (std::ssize(port_faults_) > std::max<std::int64_t>(4, as_planned)) {
      comparison_.trunks.ignores_ports = true;
    } else {
      std::ranges::move(port_faults_, std::back_inserter(comparison_.faults));
    }
    for (Planned& each : planned_) take_if_to_other_switch(each);
    for (const Planned& each : planned_) {
      if (!each.is_done)
        add_differing({FindingKind::missing_cable, by_plan, Verdict::fail, each.ends});
    }
    name_extra();
    settle_switches();
  }

 private:
  static constexpr auto by_plan = CablingReference::plan;

  /// A found switch, and the key of a port, which is empty if it cannot be compared.
  using Socket = std::pair<int, std::string>;

  struct Planned {
    std::array<Socket, 2> sockets;
    CablingEnds ends;
    LinkRate rate;
    bool is_done{};
  };

  Socket socket_at(int at, const std::string& port) const {
    return {at, overlay_.can_compare(at, port) ? port_key(port) : ""};
  }

  void read_plan() {
    const CablingGraph& plan = overlay_.plan();
    std::map<int, CablingFault> absent;
    for (const Trunk& trunk : plan.trunks()) {
      const auto from = overlay_.found_switch(trunk.from);
      const auto to = overlay_.found_switch(trunk.to);
      if (!trunk.has_ports() || (!from && !to)) continue;
      if (!from || !to) {
        const int there = from ? trunk.from : trunk.to;
        const int at = from ? *from : *to;
        if (!overlay_.is_vacant(at, trunk.port_at(there)) || beside_unplanned_.contains(at))
          continue;
        const int gone = trunk.other_than(there);
        const CablingEnds ends = trunk.seen_from(gone);
        CablingFault& fault = absent[gone];
        fault.proper = {ends.from, overlay_.as_found(ends.to)};
        ++fault.count;
        // A leaf may belong to a part that is not built yet, but a spine serves leaves that are.
        if (plan.is_uplink(trunk, there) && plan.tier(there) == 1) fault.severity = Verdict::fail;
        planned_switches_.insert(at);
      } else if (overlay_.shows_all_ports(*from) || overlay_.shows_all_ports(*to)) {
        const CablingEnds ends = trunk.seen_from(trunk.from);
        planned_.push_back(
            {{socket_at(*from, trunk.cable.port), socket_at(*to, trunk.cable.to_port)},
             {overlay_.as_found(ends.from), overlay_.as_found(ends.to)},
             LinkRate::of(trunk.cable)});
        for (const Socket& socket : planned_.back().sockets) {
          planned_switches_.insert(socket.first);
          if (!socket.second.empty()) planned_at_[socket] = planned_.size() - 1;
        }
      }
    }
    comparison_.trunks.compared = std::ssize(planned_);
    for (auto& [gone, fault] : absent) {
      fault.kind = FindingKind::missing_cable;
      fault.reference = by_plan;
      fault.cable.from.switch_name = plan.name(gone);
      comparison_.faults.push_back(fault);
    }
  }

  std::optional<int> untaken_at(const Socket& socket) const {
    const auto found = found_at_.find(socket);
    if (socket.second.empty() || found == found_at_.end() || is_taken_[found->second]) return {};
    return found->second;
  }

  Socket far_end(int trunk, const Socket& near) const {
    const Trunk& its = found_.trunks()[trunk];
    const Socket from{its.from, port_key(its.cable.port)};
    return from == near ? Socket{its.to, port_key(its.cable.to_port)} : from;
  }

  /// Returns an untaken trunk between the right switches, if it can be with a planned port.
  std::optional<int> best_between(const Planned& planned) {
    const std::set<int>& trunks =
        untaken_between_[std::minmax(planned.sockets[0].first, planned.sockets[1].first)];
    for (const Socket& socket : planned.sockets) {
      if (const auto trunk = untaken_at(socket); trunk && trunks.contains(*trunk)) return trunk;
    }
    return trunks.empty() ? std::nullopt : std::optional(*trunks.begin());
  }

  void take(Planned& planned, int trunk) {
    planned.is_done = true;
    is_taken_[trunk] = true;
    untaken_between_[std::minmax(found_.trunks()[trunk].from, found_.trunks()[trunk].to)].erase(
        trunk);
    comparison_.trunk_rates[trunk] = planned.rate;
  }

  void add_differing(CablingFault fault) {
    comparison_.trunks.differing += fault.other ? 2 : 1;
    comparison_.faults.push_back(std::move(fault));
  }

  /// Describes a trunk beside its plan, both from the plan's end `side`.
  CablingFault fault_of(const Planned& planned, int trunk, std::size_t side) const {
    return {.kind = FindingKind::wrong_port,
            .reference = by_plan,
            .cable = found_.trunks()[trunk].seen_from(planned.sockets[side].first),
            .proper = side == 0 ? planned.ends : CablingEnds{planned.ends.to, planned.ends.from}};
  }

  void take_if_as_planned(Planned& planned) {
    const auto trunk = best_between(planned);
    const auto fits = [&](const Socket& socket) {
      return socket.second.empty() || untaken_at(socket) == trunk;
    };
    if (trunk && std::ranges::all_of(planned.sockets, fits)) take(planned, *trunk);
  }

  void take_if_swapped(Planned& planned) {
    const auto trunk = untaken_at(planned.sockets[0]);
    const auto other_trunk = untaken_at(planned.sockets[1]);
    if (planned.is_done || !trunk || !other_trunk || trunk == other_trunk) return;
    const Socket reached = far_end(*trunk, planned.sockets[0]);
    const Socket other_start = far_end(*other_trunk, planned.sockets[1]);
    const auto owner = planned_at_.find(reached);
    if (owner == planned_at_.end()) return;
    Planned& other = planned_[owner->second];
    if (other.is_done || std::ranges::count(other.sockets, other_start) == 0) return;
    CablingFault fault = fault_of(planned, *trunk, 0);
    fault.kind = FindingKind::swapped_cables;
    fault.other = found_.trunks()[*other_trunk].seen_from(other_start.first);
    take(planned, *trunk);
    take(other, *other_trunk);
    // The same switches are joined if the two cables have one in common.
    if (reached.first == planned.sockets[1].first || other_start.first == planned.sockets[0].first)
      return port_faults_.push_back(fault);
    fault.severity = Verdict::fail;
    add_differing(fault);
  }

  void take_if_on_other_ports(Planned& planned) {
    const auto trunk = best_between(planned);
    if (planned.is_done || !trunk) return;
    port_faults_.push_back(
        fault_of(planned, *trunk, untaken_at(planned.sockets[1]) == trunk ? 1 : 0));
    take(planned, *trunk);
  }

  void take_if_to_other_switch(Planned& planned) {
    for (std::size_t side = 0; side < 2 && !planned.is_done; ++side) {
      const auto trunk = untaken_at(planned.sockets[side]);
      if (!trunk) continue;
      CablingFault fault = fault_of(planned, *trunk, side);
      fault.severity = Verdict::fail;
      add_differing(fault);
      take(planned, *trunk);
    }
  }

  void name_extra() {
    for (std::size_t each = 0; each < is_taken_.size(); ++each) {
      const Trunk& trunk = found_.trunks()[each];
      if (!is_taken_[each] && planned_switches_.contains(trunk.from) &&
          planned_switches_.contains(trunk.to))
        comparison_.faults.push_back(
            {FindingKind::extra_cable, by_plan, Verdict::warn, trunk.seen_from(trunk.from)});
    }
  }

  void settle_switches() {
    if (!comparison_.is_of_a_dump) {
      comparison_.settled_switches = planned_switches_;
      // A plan that has trunks means a switch without any to stand alone.
      for (int at = 0; at < found_.size() && !planned_.empty(); ++at) {
        const auto planned = overlay_.planned_switch(at);
        if (planned && overlay_.plan().trunks_at(*planned).empty() && found_.trunks_at(at).empty())
          comparison_.settled_switches.insert(at);
      }
    }
    for (const CablingFault& fault : comparison_.faults) {
      for (const auto& cable : {std::optional(fault.cable), fault.proper, fault.other}) {
        if (!cable || cable->from.nic) continue;
        for (const CablingEnd& end : {cable->from, cable->to}) {
          if (const auto at = found_.find(end.switch_name))
            comparison_.settled_switches.insert(*at);
        }
      }
    }
  }

  const PlanOverlay& overlay_;
  const CablingGraph& found_;
  PlanComparison& comparison_;
  std::vector<Planned> planned_;
  std::map<Socket, std::size_t> planned_at_;
  std::map<Socket, int> found_at_;
  std::map<std::pair<int, int>, std::set<int>> untaken_between_;
  std::vector<bool> is_taken_;
  /// The plan has trunks of these found switches.
  std::set<int> planned_switches_;
  /// These switches have a neighbour that may be a planned one under another name.
  std::set<int> beside_unplanned_;
  /// These cables join the right switches.
  std::vector<CablingFault> port_faults_;
};

}  // namespace

void compare_trunks_with_plan(const PlanOverlay& overlay, PlanComparison& comparison) {
  PlannedTrunks(overlay, comparison).compare();
}

}  // namespace fabricmark
