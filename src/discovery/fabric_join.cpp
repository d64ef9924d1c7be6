#include "discovery/fabric_join.hpp"

#include <algorithm>
#include <iterator>
#include <set>

#include "fabric/cabling/tiers.hpp"
#include "fabric/topology/map_merge.hpp"

namespace fabricmark {
namespace {

/// A subnet manager may give out new LIDs whenever it starts, and tables hold only for the old.
std::optional<Rank> find_stale_lid(const FabricMap& plan, const FabricMap& found,
                                   const std::vector<Endpoint>& endpoints) {
  if (plan.forwarding.empty()) return std::nullopt;
  // The tables of a subnet that was found are its own.
  const auto found_rows = rows_by_rank(found, endpoints);
  for (const NicPortRecord& row : plan.nics) {
    if (!row.rank || !row.lid || found_rows[*row.rank] != nullptr) continue;
    if (const auto& lid = endpoints[*row.rank].lid; lid && lid != row.lid) return row.rank;
  }
  return std::nullopt;
}

/// A cable is known to be missing only if a switch at one of its ends has answered for all its
/// ports, and the other end is not silent.
void drop_doubtful_absences(const FoundFabric& found, std::vector<CablingFault>& faults) {
  if (found.gaps.silent.empty()) return;
  std::set<std::string> whole;
  for (const SwitchRecord& each : found.map.switches) whole.insert(each.name);
  std::set<std::pair<std::string, std::string>> silent;
  for (const CablingEnd& each : found.gaps.silent) {
    whole.erase(each.switch_name);
    silent.emplace(each.switch_name, each.port);
  }
  std::erase_if(faults, [&](const CablingFault& fault) {
    if (fault.kind != FindingKind::missing_cable && fault.kind != FindingKind::few_uplinks)
      return fault.kind == FindingKind::missing_routes;
    const auto& [from, to] = fault.cable;
    return (!whole.contains(from.switch_name) && !whole.contains(to.switch_name)) ||
           silent.contains({from.switch_name, from.port}) ||
           silent.contains({to.switch_name, to.port});
  });
}

/// Each cable comes once, although both of its ends may be inactive.
std::vector<CablingEnds> inactive_trunks(const FoundFabric& found) {
  std::set<std::pair<std::string, std::string>> ends;
  for (const CablingEnd& each : found.inactive) ends.emplace(each.switch_name, each.port);
  std::vector<CablingEnds> trunks;
  for (const CableRecord& each : found.map.cables) {
    if (ends.erase({each.from, each.port}) + ends.erase({each.to, each.to_port}) > 0)
      trunks.push_back({{each.from, each.port}, {each.to, each.to_port}});
  }
  return trunks;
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
  for (SwitchRecord& each : subnet.map.switches) each.subnet = number;
  add(std::move(subnet.map));
  StringMap names;
  for (const SwitchRecord& each : map.switches) names[each.id] = each.name;
  for (const SubnetPort& each : subnet.silent)
    gaps.silent.push_back({names[each.switch_id], std::to_string(each.port)});
  for (const SubnetPort& each : subnet.inactive)
    inactive.push_back({names[each.switch_id], std::to_string(each.port)});
  std::ranges::move(subnet.without_table, std::back_inserter(gaps.without_table));
}

/// A port that is down, or cabled to another adapter, hides no subnet.
void FoundFabric::add_refusal(const SubnetRefusal& refusal) {
  if (refusal.obstacle != SubnetObstacle::port_down &&
      refusal.obstacle != SubnetObstacle::no_switch)
    ++gaps.unread_subnets;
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

JoinedFabric join_fabric(FoundFabric found, FabricMap plan, std::vector<Endpoint>& endpoints,
                         PlanUse use) {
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
  drop_doubtful_absences(found, joined.check.faults);
  if (!found.map.is_empty()) joined.check.gaps = found.gaps;
  joined.check.inactive = inactive_trunks(found);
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
