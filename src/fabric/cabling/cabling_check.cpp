#include "fabric/cabling/cabling_check.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "fabric/cabling/peer_checks.hpp"
#include "fabric/cabling/run_reach.hpp"
#include "fabric/expected_links.hpp"

namespace fabricmark {
namespace {

/// Between two leaves, half of any plan is right by chance, so a third that is wrong is too much.
/// One swap is never enough.
bool contradicts_plan(const PlanAgreement& cables) {
  return (cables.differing > 2 && 2 * cables.differing > cables.compared) ||
         (cables.differing > 4 && 3 * cables.differing > cables.compared);
}

PlanStanding standing_of_plan(const CablingCheck& check, const PlanOverlay& overlay) {
  const PlanAgreement& nics = check.planned_nics;
  const PlanAgreement& trunks = check.planned_trunks;
  const bool is_compared = nics.compared + trunks.compared > 0;
  const bool is_of_trunks = nics.planned == 0 && is_compared;
  if (2 * check.planned_run_nics < check.run_nics && !is_of_trunks) return PlanStanding::fits_few;
  if (contradicts_plan(nics) || contradicts_plan(trunks)) return PlanStanding::contradicted;
  if (is_compared) return PlanStanding::verified;
  bool is_of_another_fabric = check.run_nics == 0 && overlay.found().size() > 0;
  for (int at = 0; at < overlay.found().size(); ++at)
    is_of_another_fabric = is_of_another_fabric && !overlay.planned_switch(at);
  return is_of_another_fabric ? PlanStanding::fits_few : PlanStanding::unverified;
}

/// Returns nothing of a plan that is not believed.
PlanComparison hold_to_plan(const CablingGraph& found, const FabricMap& plan,
                            const std::vector<LeafSharing>& traced, CablingCheck& check) {
  if (plan.is_empty()) return {};
  const CablingGraph planned(plan);
  const PlanOverlay overlay(found, planned);
  PlanComparison comparison;
  comparison.is_of_a_dump = std::ranges::any_of(
      plan.switches, [](const SwitchRecord& each) { return each.subnet.has_value(); });
  comparison.nics.planned = std::ssize(plan.nics);
  comparison.trunks.planned = std::ranges::count_if(planned.trunks(), &Trunk::has_ports);
  compare_nics_with_plan(overlay, comparison);
  compare_trunks_with_plan(overlay, comparison);
  const bool is_seen = comparison.nics.compared + comparison.trunks.compared > 0;
  compare_traces_with_plan(overlay, traced, comparison);
  check.planned_nics = comparison.nics;
  check.planned_trunks = comparison.trunks;
  check.planned_run_nics = std::ranges::count_if(
      plan.nics, [](const NicPortRecord& nic) { return nic.rank.has_value(); });
  check.plan = standing_of_plan(check, overlay);
  if (check.believes_plan()) return comparison;
  check.faults.push_back(
      {FindingKind::wrong_topology,
       is_seen || traced.empty() ? CablingReference::plan : CablingReference::traces,
       check.plan == PlanStanding::contradicted && is_seen ? Verdict::fail : Verdict::warn});
  return {};
}

/// A dump may lack some tables, and a cable that is named as missing explains its dead ends.
void check_table_routes(const FabricMap& found, CablingCheck& check) {
  const RouteCount count = count_routes(found);
  check.routes = count.routes;
  check.resolved_routes = count.resolved;
  std::set<std::string> lacking_a_cable;
  for (const CablingFault& fault : check.faults) {
    if (fault.kind == FindingKind::missing_cable && !fault.cable.from.nic)
      lacking_a_cable.insert({fault.cable.from.switch_name, fault.cable.to.switch_name});
  }
  for (const UnresolvedRoute& route : count.first_unresolved) {
    const std::string& last = found.switches[route.last_switch].name;
    if (route.end == WalkEnd::no_table ||
        (route.end == WalkEnd::dead_end && lacking_a_cable.contains(last)))
      continue;
    return check.faults.push_back({.kind = FindingKind::missing_routes,
                                   .reference = CablingReference::forwarding,
                                   .cable = {{last}, {.nic = found.nics[route.to_nic]}},
                                   .route_end = route.end});
  }
}

/// A run is not failed for a NIC outside it, for a trunk that its traffic cannot cross, nor for a
/// rate that it expects of its own.
void weigh_for_run(CablingFault& fault, const std::vector<Endpoint>& endpoints,
                   const RunReach& reach) {
  if (!fault.cable.from.nic) {
    const auto is_reached = [&](const std::optional<CablingEnds>& cable) {
      return cable && reach.has_trunk(cable->from.switch_name, cable->to.switch_name);
    };
    if (!is_reached(fault.cable) && !is_reached(fault.proper) && !is_reached(fault.other))
      fault.severity = Verdict::warn;
    return;
  }
  if (fault.kind == FindingKind::swapped_cables && !fault.cable.from.rank() &&
      fault.other->from.rank())
    fault = seen_from_other(fault);
  const auto rank = fault.cable.from.rank();
  const std::optional<double> expected = rank ? endpoints.at(*rank).expected_gbps : std::nullopt;
  const bool is_expected = fault.reference == CablingReference::peers && fault.rate.lanes != 1 &&
                           expected && !falls_short(fault.rate.gbps, expected);
  if (!rank || is_expected) fault.severity = Verdict::warn;
}

void sort_gravest_first(std::vector<CablingFault>& faults) {
  const auto name_of_first = [](const CablingFault& fault) {
    const CablingEnd& end = fault.cable.from;
    return end.nic ? end.nic->host + " " + end.nic->device : end.switch_name + " " + end.port;
  };
  std::ranges::stable_sort(faults, natural_less, name_of_first);
  std::ranges::stable_sort(faults, {}, [](const CablingFault& fault) {
    return std::tuple(fault.severity != Verdict::fail, fault.kind != FindingKind::wrong_topology,
                      !fault.cable.from.rank(), fault.kind == FindingKind::missing_cable);
  });
}

}  // namespace

CablingFault seen_from_other(CablingFault swap) {
  std::swap(swap.cable, *swap.other);
  swap.proper = {swap.cable.from, swap.other->to};
  swap.leaf_rail.clear();
  return swap;
}

CablingCheck check_cabling(const FabricMap& found, const FabricMap& plan,
                           const std::vector<Endpoint>& endpoints,
                           const std::vector<LeafSharing>& traced) {
  CablingCheck check;
  std::set<std::string> run_nics;
  for (const Endpoint& each : endpoints) run_nics.insert(each.name());
  check.run_nics = std::ssize(run_nics);
  const CablingGraph graph(found);
  check.trunks = std::ranges::count_if(graph.trunks(), &Trunk::has_ports);

  const PlanComparison planned = hold_to_plan(graph, plan, traced, check);
  std::set<int> held;
  std::set<int> held_switches;
  for (const auto& faults : {planned.faults, check_rails(graph, planned, endpoints, held),
                             check_uplinks(graph, planned, held_switches),
                             check_link_rates(graph, planned, check.checked_rates)})
    check.faults.insert(check.faults.end(), faults.begin(), faults.end());
  check_table_routes(found, check);

  check.checked_switches = std::ranges::count_if(held_switches, [&](int at) {
    return std::ranges::any_of(
        graph.trunks_at(at), [&](int trunk) { return graph.is_uplink(graph.trunks()[trunk], at); });
  });
  for (const Rank rank : planned.traced_ranks) check.held[rank] = CablingReference::traces;
  for (int row = 0; row < std::ssize(found.nics); ++row) {
    const auto rank = found.nics[row].rank;
    check.checked_nics += held.contains(row) || planned.held_nics.contains(row) ? 1 : 0;
    if (rank && held.contains(row)) check.held[*rank] = CablingReference::rail;
    if (rank && planned.held_nics.contains(row)) check.held[*rank] = CablingReference::plan;
  }
  if (!endpoints.empty()) {
    const RunReach reach(graph, endpoints);
    for (CablingFault& fault : check.faults) weigh_for_run(fault, endpoints, reach);
  }
  sort_gravest_first(check.faults);
  return check;
}

}  // namespace fabricmark
