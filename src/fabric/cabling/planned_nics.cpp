// Holds the cables of NICs to a plan.

#include <algorithm>

#include "base/host_names.hpp"
#include "fabric/cabling/plan_check.hpp"
#include "fabric/topology/names.hpp"
#include "fabric/topology/nic_matching.hpp"

namespace fabricmark {
namespace {

class PlannedNics {
 public:
  PlannedNics(const PlanOverlay& overlay, PlanComparison& comparison)
      : overlay_(overlay),
        found_(overlay.found()),
        plan_(overlay.plan()),
        comparison_(comparison) {}

  void compare() {
    pair_up();
    for (const Pair& pair : pairs_) {
      found_leaves_[pair.planned_leaf].add(pair.leaf);
      planned_leaves_[pair.leaf].add(pair.planned_leaf);
    }
    for (Pair& pair : pairs_) pair.place = place_of(pair);
    excuse_hosts_in_groups();
    excuse_other_numbering();
    for (const Pair& pair : pairs_) {
      if (pair.place == Place::unknown) continue;
      comparison_.held_nics.insert(pair.nic);
      comparison_.nic_rates[pair.nic] = LinkRate::of(planned(pair));
      if (pair.place != Place::as_planned || (!is_of_a_group(pair) && !comparison_.is_of_a_dump))
        comparison_.settled_nics.insert(pair.nic);
      ++comparison_.nics.compared;
      if (pair.place == Place::other_switch) ++comparison_.nics.differing;
    }
    name_misplaced();
    name_missing();
    name_extra();
  }

 private:
  enum class Place : std::int8_t { unknown, as_planned, other_port, other_switch };

  struct Pair {
    int planned_nic{};
    int planned_leaf{};
    int nic{};
    int leaf{};
    Place place{};
  };

  const NicPortRecord& planned(const Pair& pair) const {
    return plan_.map().nics[pair.planned_nic];
  }
  const NicPortRecord& seen(const Pair& pair) const { return found_.map().nics[pair.nic]; }

  void pair_up() {
    const NicRows rows = pair_nics(found_.map(), plan_.map());
    std::map<std::string, std::vector<int>> by_host;
    for (int nic = 0; nic < std::ssize(found_.map().nics); ++nic) {
      const NicPortRecord& its = found_.map().nics[nic];
      if (!its.host.empty() && !its.rank) by_host[forms_of_name(its.host).back()].push_back(nic);
    }
    for (int row = 0; row < std::ssize(rows); ++row) {
      const NicPortRecord& its = plan_.map().nics[row];
      std::vector<int> nics;
      if (rows[row]) {
        nics = {static_cast<int>(*rows[row])};
      } else if (its.device.empty() && !its.host.empty()) {
        nics = by_host[forms_of_name(its.host).back()];
      }
      if (nics.empty()) unpaired_.push_back(row);
      for (const int nic : nics) {
        const auto leaf = found_.find(found_.map().nics[nic].switch_name);
        const auto planned_leaf = plan_.find(its.switch_name);
        if (leaf && planned_leaf && paired_.insert(nic).second)
          pairs_.push_back({row, *planned_leaf, nic, *leaf});
      }
    }
  }

  /// A switch without ports, as Slurm's are, may stand for a group of leaves.
  bool is_of_a_group(const Pair& pair) const {
    const Majority<int>& leaves = found_leaves_.at(pair.planned_leaf);
    const auto leaf = overlay_.found_switch(pair.planned_leaf);
    return planned(pair).switch_port.empty() &&
           (!leaf || 3 * leaves.count(*leaf) < 2 * leaves.total);
  }

  bool has_ports(const Pair& pair) const {
    return !seen(pair).switch_port.empty() &&
           overlay_.can_compare(pair.leaf, planned(pair).switch_port);
  }

  Place place_of(const Pair& pair) const {
    if (overlay_.found_switch(pair.planned_leaf) == pair.leaf) {
      return has_ports(pair) &&
                     port_key(planned(pair).switch_port) != port_key(seen(pair).switch_port)
                 ? Place::other_port
                 : Place::as_planned;
    }
    if (!is_of_a_group(pair)) return Place::other_switch;
    const Majority<int>& its_leaves = found_leaves_.at(pair.planned_leaf);
    if (!overlay_.found_switch(pair.planned_leaf) && its_leaves.total > 1 &&
        its_leaves.value() == pair.leaf)
      return Place::as_planned;
    if (overlay_.planned_switch(pair.leaf)) return Place::other_switch;
    const Majority<int>& groups = planned_leaves_.at(pair.leaf);
    if (groups.total < 2) return Place::unknown;
    return groups.value() == pair.planned_leaf ? Place::as_planned : Place::other_switch;
  }

  /// A host is in its group if any of its NICs is.
  void excuse_hosts_in_groups() {
    std::set<std::pair<std::string, int>> in_place;
    for (const Pair& pair : pairs_) {
      if (pair.place == Place::as_planned) in_place.emplace(seen(pair).host, pair.planned_leaf);
    }
    for (Pair& pair : pairs_) {
      if (pair.place == Place::other_switch && is_of_a_group(pair) &&
          in_place.contains({seen(pair).host, pair.planned_leaf}))
        pair.place = Place::unknown;
    }
  }

  /// If most ports differ, the plan numbers them in another way, as by cage or from 0.
  void excuse_other_numbering() {
    const auto differing = std::ranges::count(pairs_, Place::other_port, &Pair::place);
    if (differing <= 4 || differing <= std::ranges::count(pairs_, Place::as_planned, &Pair::place))
      return;
    comparison_.nics.ignores_ports = true;
    for (Pair& pair : pairs_) {
      if (pair.place == Place::other_port) pair.place = Place::as_planned;
    }
  }

  CablingFault fault_of(const Pair& pair) const {
    const CablingEnds cable = found_.nic_cable(pair.nic);
    const bool is_certain =
        overlay_.found_switch(pair.planned_leaf) || overlay_.planned_switch(pair.leaf);
    return {
        .kind = FindingKind::wrong_port,
        .reference = CablingReference::plan,
        .severity = pair.place == Place::other_switch && is_certain ? Verdict::fail : Verdict::warn,
        .cable = cable,
        .proper = CablingEnds{cable.from, overlay_.as_found(plan_.nic_cable(pair.planned_nic).to)},
        .is_inferred = !is_certain};
  }

  void name_misplaced() {
    using Socket = std::pair<std::string, std::string>;
    // Each fault is filed under where its NIC is and where it belongs.
    std::multimap<std::pair<Socket, Socket>, std::size_t> unswapped;
    for (const Pair& pair : pairs_) {
      if (pair.place != Place::other_port && pair.place != Place::other_switch) continue;
      const CablingFault fault = fault_of(pair);
      const bool by_port = has_ports(pair) && !comparison_.nics.ignores_ports;
      const auto socket_of = [&](const CablingEnd& end) {
        return Socket(end.switch_name, by_port ? port_key(end.port) : "");
      };
      const Socket is = socket_of(fault.cable.to);
      const Socket belongs = socket_of(fault.proper->to);
      if (const auto partner = unswapped.find({belongs, is}); partner != unswapped.end()) {
        CablingFault& first = comparison_.faults[partner->second];
        first.kind = FindingKind::swapped_cables;
        first.other = fault.cable;
        unswapped.erase(partner);
      } else {
        unswapped.emplace(std::pair(is, belongs), comparison_.faults.size());
        comparison_.faults.push_back(fault);
      }
    }
  }

  /// A NIC of the run has a link, so if it was not found, it was only not seen.
  void name_missing() {
    if (comparison_.nics.ignores_ports || found_.map().nics.empty()) return;
    for (const int row : unpaired_) {
      const CablingEnds cable = plan_.nic_cable(row);
      const CablingEnd end = overlay_.as_found(cable.to);
      const auto planned_leaf = plan_.find(cable.to.switch_name);
      const auto leaf = planned_leaf ? overlay_.found_switch(*planned_leaf) : std::nullopt;
      if (cable.from.rank() || !leaf || !overlay_.is_vacant(*leaf, end.port)) continue;
      comparison_.faults.push_back({.kind = FindingKind::missing_cable,
                                    .reference = CablingReference::plan,
                                    .cable = {cable.from, end}});
    }
  }

  /// Only a plan that has nearly all NICs is meant to have all.
  void name_extra() {
    if (comparison_.nics.ignores_ports || 4 * paired_.size() < 3 * found_.map().nics.size()) return;
    for (int leaf = 0; leaf < found_.size(); ++leaf) {
      const auto planned_leaf = overlay_.planned_switch(leaf);
      if (!planned_leaf || !overlay_.shows_all_ports(leaf)) continue;
      std::set<std::string> ports;
      for (const int row : plan_.nics_at(*planned_leaf)) {
        const std::string& port = plan_.map().nics[row].switch_port;
        if (overlay_.can_compare(leaf, port)) ports.insert(port_key(port));
      }
      for (const int nic : found_.nics_at(leaf)) {
        const NicPortRecord& its = found_.map().nics[nic];
        if (ports.empty() || paired_.contains(nic) || its.rank ||
            ports.contains(port_key(its.switch_port)))
          continue;
        comparison_.faults.push_back({.kind = FindingKind::extra_cable,
                                      .reference = CablingReference::plan,
                                      .cable = found_.nic_cable(nic)});
      }
    }
  }

  const PlanOverlay& overlay_;
  const CablingGraph& found_;
  const CablingGraph& plan_;
  PlanComparison& comparison_;
  std::vector<Pair> pairs_;
  /// These are rows of what was found, and these of the plan.
  std::set<int> paired_;
  std::vector<int> unpaired_;
  /// These say where the NICs of each planned switch were found, and the reverse.
  std::map<int, Majority<int>> found_leaves_;
  std::map<int, Majority<int>> planned_leaves_;
};

}  // namespace

void compare_nics_with_plan(const PlanOverlay& overlay, PlanComparison& comparison) {
  PlannedNics(overlay, comparison).compare();
}

}  // namespace fabricmark
