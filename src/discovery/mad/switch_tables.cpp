#include "discovery/mad/switch_tables.hpp"

#include <algorithm>
#include <map>

#include "fabric/infiniband/subnet_map.hpp"

namespace fabricmark {
namespace {

/// This is NVIDIA's AdaptiveRoutingInfo, as ibdiagnet asks for it. The lowest bit of its first word
/// says that adaptive routing is on.
constexpr unsigned adaptive_routing_info = 0xff20;

Routing routing_of(const ReachedNode& node, const MadAnswer& answer) {
  // Adaptive routing is a vendor's extension, so a switch of no vendor has none.
  if (node.info[IB_NODE_VENDORID_F] == 0) return Routing::by_table;
  if (answer.kind == MadAnswer::Kind::unsupported) return Routing::by_table;
  if (!answer) return Routing::unknown;
  return (answer.bytes[3] & 1) != 0 ? Routing::adaptive : Routing::by_table;
}

/// The LIDs of each port of each switch.
auto rows_by_switch_id(const FabricMap& map) {
  StringMap ids;
  for (const auto& each : map.switches) ids[each.name] = each.id;
  std::map<std::string, std::map<int, std::string>> tables;
  for (const auto& row : map.forwarding) tables[ids[row.switch_name]][row.port] = row.lids;
  return tables;
}

}  // namespace

std::vector<LinearTable> read_linear_tables(MadAsker& subnet,
                                            const std::vector<ReachedNode>& switches) {
  const auto infos = ask_each_node(subnet, switches, {IB_ATTR_SWITCH_INFO});
  const auto top_lid = [&](std::size_t n) {
    return std::min<unsigned>(infos[n][IB_SW_LINEAR_FDB_TOP_F], IB_MAX_UCAST_LID);
  };
  std::vector<NodeQueries> asked(switches.size());
  for (std::size_t n = 0; n < switches.size(); ++n) {
    asked[n].address = switches[n].address;
    if (!infos[n]) continue;
    for (unsigned block = 0; block <= top_lid(n) / IB_SMP_DATA_SIZE; ++block)
      asked[n].queries.push_back({IB_ATTR_LINEARFORWTBL, block});
  }
  const auto blocks = subnet.ask(asked);

  std::vector<LinearTable> tables(switches.size());
  for (std::size_t n = 0; n < switches.size(); ++n) {
    if (!infos[n] || std::ranges::any_of(blocks[n], [](const MadAnswer& block) { return !block; }))
      continue;
    std::vector<std::uint8_t> table;
    for (const auto& block : blocks[n])
      table.insert(table.end(), block.data(), block.data() + IB_SMP_DATA_SIZE);
    // A switch drops what is for a LID above its top, or for a port that it lacks.
    table.resize(top_lid(n) + 1);
    const unsigned ports = switches[n].info[IB_NODE_NPORTS_F];
    std::ranges::replace_if(
        table, [&](unsigned port) { return port > ports; }, no_route);
    table[0] = no_route;
    tables[n] = std::move(table);
  }
  return tables;
}

std::vector<Routing> read_routing(MadAsker& subnet, const std::vector<ReachedNode>& switches) {
  const auto answers =
      ask_each_node(subnet, switches, {adaptive_routing_info}, has_mellanox_attributes);
  std::vector<Routing> routing(switches.size());
  std::ranges::transform(switches, answers, routing.begin(), routing_of);
  return routing;
}

ForwardingReading read_tables_again(MadAsker& subnet, const FabricMap& map) {
  auto switches = mapped_nodes(map);
  switches.resize(map.switches.size());
  const auto tables = read_linear_tables(subnet, reach_nodes(subnet, switches));
  SubnetMapBuilder builder;
  for (std::size_t n = 0; n < switches.size(); ++n)
    if (tables[n]) builder.add_forwarding(switches[n].guid, 0, *tables[n]);
  auto now = rows_by_switch_id(builder.finish());
  const auto before = rows_by_switch_id(map);

  ForwardingReading reading;
  for (std::size_t n = 0; n < switches.size(); ++n) {
    const std::string& name = switches[n].switch_name;
    if (!tables[n]) {
      reading.unread.push_back(name);
      continue;
    }
    const auto& rows = now[switches[n].id];
    for (const auto& [port, lids] : rows) reading.forwarding.push_back({name, port, lids});
    if (const auto old = before.find(switches[n].id); old != before.end() && old->second != rows)
      reading.changed.push_back(name);
  }
  return reading;
}

}  // namespace fabricmark
