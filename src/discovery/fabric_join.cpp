#include "discovery/fabric_join.hpp"

#include <algorithm>
#include <iterator>
#include <set>

#include "fabric/cabling/tiers.hpp"
#include "fabric/topology/map_merge.hpp"

namespace fabricmark {
namespace {

/// A subnet manager may give out new LIDs whenever it starts, and tables hold only for the old.
std::optional<Rank> find_stale_lid(const FabricMap& plan, const FabricMap& found, const std::vector<Endpoint>& endpoints) {
  if (plan.forwarding.empty()) return std::nullopt;
  // The tables of a subnet that was found are its own.
  const auto found_rows = rows_by_rank(found, endpoints);
  for (const NicPortRecord& row : plan.nics) {
    if (!row.rank || !row.lid || found_rows[*row.rank] != nullptr) continue;
    if (const auto& lid = endpoints[*row.rank].lid; lid && lid != row.lid) return row.rank;
  }
  return std::nullopt;
}

bool rests_on_an_absence(const CablingFault& fault) {
  return fault.kind == FindingKind::missing_cable || fault.kind == FindingKind::few_uplinks ||
         fault.kind == FindingKind::missing_routes;
}

/// A dump shows how its links had trained, but it may be old. So it can only warn, and says nothing
/// of a NIC of the run, whose own port is read.
std::vector<CablingFault> faults_in_dump(const FabricMap& dump,
                                         const std::vector<Endpoint>& endpoints) {
  auto faults = check_cabling(dump, {}, endpoints).faults;
  std::erase_if(faults, [](const CablingFault& fault) {
    return fault.cable.from.rank() &&
           (fault.kind == FindingKind::narrow_link || fault.kind == FindingKind::slow_link);
  });
  for (CablingFault& fault : faults) fault.severity = Verdict::warn;
  return faults;
}

bool has_a_subnet(const FabricMap& map) {
  return std::ranges::any_of(map.switches, [](auto& each) { return each.subnet.has_value(); });
}

/// Traces show that two NICs are not on one leaf, but not which of them the plan has wrong.
void drop_doubted_nics(const CablingCheck& check, FabricMap& plan) {
  std::set<std::optional<Rank>> doubted;
  for (const CablingFault& fault : check.faults) {
    if (fault.reference == CablingReference::traces && fault.other)
      doubted.insert({fault.cable.from.rank(), fault.other->from.rank()});
  }
  std::erase_if(plan.nics, [&](auto& nic) { return nic.rank && doubted.contains(nic.rank); });
}

}  // namespace

void FoundFabric::add_subnet(SubnetDiscovery subnet, std::int32_t number) {
  has_gaps = has_gaps || !subnet.is_complete();
  for (SwitchRecord& each : subnet.map.switches) each.subnet = number;
  add(std::move(subnet.map));
}

void FoundFabric::add(FabricMap part) {
  std::set<std::string> taken;
  for (const SwitchRecord& each : map.switches) taken.insert(each.name);
  StringMap names;
  for (const SwitchRecord& each : part.switches)
    names[each.name] = taken.contains(each.name) ? each.name + " (" + each.id + ")" : each.name;
  for (SwitchRecord& each : part.switches) each.name = names.at(each.name);
  for (NicPortRecord& each : part.nics) each.switch_name = names.at(each.switch_name);
  for (ForwardingRecord& each : part.forwarding) each.switch_name = names.at(each.switch_name);
  for (CableRecord& each : part.cables) {
    each.from = names.at(each.from);
    each.to = names.at(each.to);
  }
  std::ranges::move(part.switches, std::back_inserter(map.switches));
  std::ranges::move(part.nics, std::back_inserter(map.nics));
  std::ranges::move(part.cables, std::back_inserter(map.cables));
  std::ranges::move(part.forwarding, std::back_inserter(map.forwarding));
}

JoinedFabric join_fabric(FoundFabric found, FabricMap plan, std::vector<Endpoint>& endpoints, PlanUse use) {
  JoinedFabric joined;
  if (use == PlanUse::complete) joined.stale_lid = find_stale_lid(plan, found.map, endpoints);
  if (joined.stale_lid) plan.forwarding.clear();
  std::vector<LeafSharing> sharing;
  if (!found.traces.records.empty()) {
    joined.addresses_miss_plan = addresses_miss_plan(found.traces, plan);
    locate_by_addresses(endpoints, found.traces, plan, found.map);
    sharing = find_leaf_sharing(endpoints, found.traces, plan);
  }
  joined.check = check_cabling(found.map, plan, endpoints, sharing);
  if (found.has_gaps) std::erase_if(joined.check.faults, rests_on_an_absence);
  const bool completes = use == PlanUse::complete && joined.check.believes_plan();
  if (completes && has_a_subnet(plan) && !has_a_subnet(found.map)) {
    const auto faults = faults_in_dump(plan, endpoints);
    joined.has_faults_of_dump = !faults.empty();
    std::ranges::copy(faults, std::back_inserter(joined.check.faults));
  }
  drop_doubted_nics(joined.check, plan);
  joined.map = completes ? completed_by(found.map, plan) : std::move(found.map);
  if (!endpoints.empty()) {
    const auto rows = rows_by_rank(joined.map, endpoints);
    for (Endpoint& each : endpoints) {
      if (rows[each.rank] == nullptr) continue;
      each.switch_name = rows[each.rank]->switch_name;
      each.switch_port = rows[each.rank]->switch_port;
    }
  }
  add_traced_fabric(endpoints, found.traces, joined.map);
  assign_tiers(joined.map);
  return joined;
}

}  // namespace fabricmark
