// This takes the place of mad/ in a build that lacks the headers.

#include "discovery/mapped_nodes.hpp"

namespace fabricmark {

std::vector<LocalSubnetPort> list_subnet_ports() { return {}; }

std::optional<SubnetRefusal> check_subnet_access(const std::string& device, int port,
                                                 const KeepAlive&) {
  return SubnetRefusal{SubnetObstacle::not_built, device, port};
}

SubnetDiscovery discover_subnet(const std::string& device, int port, const KeepAlive& keep_alive) {
  return {check_subnet_access(device, port, keep_alive)};
}

ForwardingReading read_forwarding(const std::string& device, int port, const FabricMap& map,
                                  const KeepAlive& keep_alive) {
  ForwardingReading reading{check_subnet_access(device, port, keep_alive)};
  for (const auto& each : map.switches) reading.unread.push_back(each.name);
  return reading;
}

SubnetCounters read_port_counters(const std::string& device, int port, const FabricMap& map,
                                  const KeepAlive& keep_alive) {
  return {check_subnet_access(device, port, keep_alive), unread_ports(mapped_nodes(map))};
}

}  // namespace fabricmark
