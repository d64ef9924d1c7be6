#include "discovery/mapped_nodes.hpp"

#include <cstdlib>

namespace fabricmark {
namespace {

std::uint64_t guid_in_id(const std::string& id) {
  return id.starts_with("0x") ? std::strtoull(id.c_str(), nullptr, 16) : 0;
}

}  // namespace

std::vector<MappedNode> mapped_nodes(const FabricMap& map) {
  std::vector<MappedNode> nodes;
  std::map<std::string, std::size_t> places;
  for (const auto& each : map.switches) {
    places[each.name] = nodes.size();
    nodes.push_back({each.name, each.id, guid_in_id(each.id), each.lid.value_or(0)});
  }
  const auto add_port = [&](const std::string& name, const std::string& port,
                            const std::string& speed) {
    const auto place = places.find(name);
    const auto number = whole_number(port);
    if (place == places.end() || nodes[place->second].guid == 0) return;
    // To the counters, port 255 stands for the sum of all.
    if (number && *number > 0 && *number < 255)
      nodes[place->second].speeds[static_cast<int>(*number)] = speed;
  };
  for (const auto& cable : map.cables) add_port(cable.from, cable.port, cable.speed);
  for (const auto& nic : map.nics) {
    add_port(nic.switch_name, nic.switch_port, nic.speed);
    if (const auto guid = guid_in_id(nic.id); guid != 0)
      nodes.push_back({"", nic.id, guid, nic.lid.value_or(0), {{nic.port.value_or(1), nic.speed}}});
  }
  return nodes;
}

std::vector<PortReading> unread_ports(const std::vector<MappedNode>& nodes) {
  std::vector<PortReading> ports;
  for (const auto& node : nodes)
    for (const auto& [number, speed] : node.speeds)
      ports.push_back({node.switch_name, node.id, number});
  return ports;
}

}  // namespace fabricmark
