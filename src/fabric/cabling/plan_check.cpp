#include "fabric/cabling/plan_check.hpp"

#include <algorithm>

#include "fabric/topology/map_merge.hpp"
#include "fabric/topology/names.hpp"

namespace fabricmark {

PlanOverlay::PlanOverlay(const CablingGraph& found, const CablingGraph& plan)
    : found_(&found),
      plan_(&plan),
      found_switches_(plan.size()),
      planned_switches_(found.size()),
      ports_(found.size()) {
  for (const auto& [planned_name, found_name] : match_switches(found.map(), plan.map())) {
    const auto planned = plan.find(planned_name);
    const auto at = found.find(found_name);
    if (!planned || !at) continue;
    found_switches_[*planned] = at;
    planned_switches_[*at] = planned;
  }
  for (int at = 0; at < found.size(); ++at) {
    Ports& ports = ports_[at];
    const auto add = [&](const std::string& port) {
      if (!port.empty()) ports.forms.insert(form_of(*ports.cabled.insert(port_key(port)).first));
    };
    ports.are_all = found.map().switches[at].subnet.has_value();
    for (const int nic : found.nics_at(at)) add(found.map().nics[nic].switch_port);
    for (const int trunk : found.trunks_at(at)) {
      const std::string& port = found.trunks()[trunk].port_at(at);
      add(port);
      ports.are_all = ports.are_all || (!port.empty() && !found.is_heard_only(at));
    }
  }
  // A port that was not found may be spelt unlike all that were, as an only uplink is. It can be
  // compared if the plan has another port of its switch right.
  for (int planned = 0; planned < plan.size(); ++planned) {
    if (!found_switches_[planned]) continue;
    Ports& ports = ports_[*found_switches_[planned]];
    Strings keys;
    for (const int trunk : plan.trunks_at(planned))
      keys.push_back(port_key(plan.trunks()[trunk].port_at(planned)));
    const std::size_t trunks = keys.size();
    for (const int nic : plan.nics_at(planned))
      keys.push_back(port_key(plan.map().nics[nic].switch_port));
    if (found.map().switches[*found_switches_[planned]].subnet ||
        std::ranges::none_of(keys, [&](auto& key) { return ports.cabled.contains(key); }))
      continue;
    for (std::size_t each = 0; each < trunks; ++each) ports.forms.insert(form_of(keys[each]));
  }
}

CablingEnd PlanOverlay::as_found(CablingEnd planned) const {
  if (const auto at = plan_->find(planned.switch_name); at && found_switch(*at))
    planned.switch_name = found_->name(*found_switch(*at));
  return planned;
}

bool PlanOverlay::can_compare(int found, const std::string& port) const {
  return !port.empty() && ports_[found].forms.contains(form_of(port_key(port)));
}

bool PlanOverlay::is_vacant(int found, const std::string& port) const {
  return shows_all_ports(found) && can_compare(found, port) &&
         !ports_[found].cabled.contains(port_key(port));
}

void compare_traces_with_plan(const PlanOverlay& overlay, const std::vector<LeafSharing>& traced,
                              PlanComparison& comparison) {
  // Where no trace met a router, the switches may all bridge, and then traces show nothing.
  if (std::ranges::all_of(traced, &LeafSharing::is_shared)) return;
  const std::vector<NicPortRecord>& nics = overlay.plan().map().nics;
  std::map<Rank, int> rows;
  for (int row = 0; row < std::ssize(nics); ++row) {
    if (nics[row].rank) rows.emplace(*nics[row].rank, row);
  }
  for (const int held : comparison.held_nics) {
    if (const auto rank = overlay.found().map().nics[held].rank) rows.erase(*rank);
  }
  std::map<Rank, std::set<Rank>> contradictions;
  for (const auto& [first, second, is_shared] : traced) {
    if (!rows.contains(first) || !rows.contains(second)) continue;
    comparison.traced_ranks.insert({first, second});
    if ((nics[rows[first]].switch_name == nics[rows[second]].switch_name) == is_shared) continue;
    contradictions[first].insert(second);
    contradictions[second].insert(first);
  }
  comparison.nics.compared += std::ssize(comparison.traced_ranks);
  // The fewest NICs are named that explain all contradictions.
  std::vector<Rank> suspects;
  suspects.reserve(contradictions.size());
  for (const auto& [rank, others] : contradictions) suspects.push_back(rank);
  std::ranges::stable_sort(suspects, std::greater(),
                           [&](Rank rank) { return contradictions[rank].size(); });
  for (const Rank rank : suspects) {
    const std::set<Rank>& others = contradictions[rank];
    if (others.empty()) continue;
    // Of two NICs that contradict only each other, neither is borne out.
    comparison.nics.differing += others.size() == 1 ? 2 : 1;
    comparison.faults.push_back({.kind = FindingKind::wrong_port,
                                 .reference = CablingReference::traces,
                                 .cable = overlay.plan().nic_cable(rows[rank]),
                                 .other = overlay.plan().nic_cable(rows[*others.begin()]),
                                 .is_inferred = true,
                                 .count = std::ssize(others)});
    for (const Rank other : others) contradictions[other].erase(rank);
  }
}

}  // namespace fabricmark
