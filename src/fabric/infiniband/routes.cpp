#include "fabric/infiniband/routes.hpp"

#include <map>

#include "base/ranges.hpp"
#include "fabric/infiniband/subnet_map.hpp"

namespace fabricmark {
namespace {

constexpr std::size_t most_unresolved_routes = 10;

std::optional<int> table_port_of(const std::string& text) {
  const auto port = whole_number(text);
  return port >= 0 && port < UINT8_MAX ? std::optional(static_cast<int>(*port)) : std::nullopt;
}

}  // namespace

ForwardingTables::ForwardingTables(const FabricMap& map)
    : switches_(map.switches.size()), far_ends_(map.cables.size()) {
  for (int row = 0; row < std::ssize(map.switches); ++row)
    rows_by_name_.emplace(map.switches[row].name, row);
  for (int row = 0; row < std::ssize(map.cables); ++row) {
    const CableRecord& cable = map.cables[row];
    const auto from = switch_named(cable.from);
    const auto to = switch_named(cable.to);
    const auto port = table_port_of(cable.port);
    if (!from || !to || !port) continue;
    std::vector<int>& cables = switches_[*from].cables;
    if (*port >= std::ssize(cables)) cables.resize(*port + 1, -1);
    cables[*port] = row;
    far_ends_[row] = *to;
  }
  for (const NicPortRecord& nic : map.nics) {
    const int lid = nic.lid.value_or(0);
    nics_.push_back({is_unicast_lid(lid) ? switch_named(nic.switch_name) : std::nullopt,
                     table_port_of(nic.switch_port), lid});
  }
  for (const ForwardingRecord& row : map.forwarding) {
    if (const auto at = switch_named(row.switch_name)) set(*at, row.port, row.lids);
  }
}

void ForwardingTables::set(int at, std::optional<int> port, const std::string& lids) {
  std::vector<std::uint8_t>& ports = switches_[at].ports;
  const auto entry = port >= 0 && port < no_route ? static_cast<std::uint8_t>(*port) : no_route;
  for (const int lid : expand_numbers(lids)) {
    if (!is_unicast_lid(lid)) continue;
    if (lid >= std::ssize(ports)) ports.resize(lid + 1, no_route);
    ports[lid] = entry;
  }
}

std::optional<int> ForwardingTables::switch_named(const std::string& name) const {
  const auto found = rows_by_name_.find(name);
  return found == rows_by_name_.end() ? std::nullopt : std::optional(found->second);
}

std::optional<int> ForwardingTables::switch_of(int nic) const { return nics_[nic].leaf; }

std::optional<int> ForwardingTables::port_for(int at, int lid) const {
  const std::vector<std::uint8_t>& ports = switches_[at].ports;
  if (lid < 0 || lid >= std::ssize(ports) || ports[lid] == no_route) return std::nullopt;
  return ports[lid];
}

std::optional<int> ForwardingTables::cable_at(int at, int port) const {
  const std::vector<int>& cables = switches_[at].cables;
  if (port >= std::ssize(cables) || cables[port] < 0) return std::nullopt;
  return cables[port];
}

TableRoute ForwardingTables::walk(int from_switch, int to_nic) const {
  const Destination& target = nics_[to_nic];
  TableRoute route{WalkEnd::loop, {}, from_switch};
  while (std::ssize(route.cables) < most_hops) {
    const int at = route.last_switch;
    const auto port = port_for(at, target.lid);
    if (!port) {
      route.end = switches_[at].ports.empty() ? WalkEnd::no_table : WalkEnd::no_entry;
      break;
    }
    const auto cable = cable_at(at, *port);
    if (!cable) {
      const bool is_its_port = at == target.leaf && *port == target.port.value_or(*port);
      route.end = is_its_port ? WalkEnd::arrived : WalkEnd::dead_end;
      break;
    }
    route.cables.push_back(*cable);
    route.last_switch = far_ends_[*cable];
  }
  return route;
}

/// All the NICs of a leaf have the same route to a destination, so it is walked once.
RouteCount count_routes(const FabricMap& map) {
  struct SubnetNics {
    std::vector<int> nics;
    std::map<int, std::int64_t> nics_on_leaf;
  };
  const ForwardingTables tables(map);
  std::map<std::optional<std::int32_t>, SubnetNics> subnets;
  for (const ForwardingRecord& row : map.forwarding) {
    if (const auto at = tables.switch_named(row.switch_name))
      subnets.try_emplace(map.switches[*at].subnet);
  }
  for (int nic = 0; nic < std::ssize(map.nics); ++nic) {
    const auto leaf = tables.switch_of(nic);
    const auto subnet = leaf ? subnets.find(map.switches[*leaf].subnet) : subnets.end();
    if (subnet == subnets.end()) continue;
    subnet->second.nics.push_back(nic);
    ++subnet->second.nics_on_leaf[*leaf];
  }
  RouteCount count;
  for (const auto& [number, subnet] : subnets) {
    for (const int nic : subnet.nics) {
      for (const auto& [leaf, nics] : subnet.nics_on_leaf) {
        const std::int64_t senders = nics - (leaf == tables.switch_of(nic) ? 1 : 0);
        if (senders == 0) continue;
        count.routes += senders;
        const TableRoute route = tables.walk(leaf, nic);
        if (route.end == WalkEnd::arrived) {
          count.resolved += senders;
        } else if (count.first_unresolved.size() < most_unresolved_routes) {
          count.first_unresolved.push_back({leaf, nic, route.end, route.last_switch});
        }
      }
    }
  }
  return count;
}

}  // namespace fabricmark
