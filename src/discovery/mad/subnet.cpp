#include "discovery/subnet.hpp"

#include "discovery/mad/counter_reading.hpp"
#include "discovery/mad/node_search.hpp"
#include "discovery/mad/port_info.hpp"
#include "discovery/mad/switch_tables.hpp"
#include "discovery/mad/umad_channel.hpp"

namespace fabricmark {
namespace {

/// An open port, and the time for one reading.
struct MadSession {
  MadSession(Management management, const std::string& device, int port,
             const KeepAlive& keep_alive)
      : channel(management, device, port),
        asker(channel, keep_alive, monotonic_now() + subnet_patience) {}

  UmadChannel channel;
  MadAsker asker;
};

/// A node reports each Get with a wrong M_Key to the subnet manager, so only two are asked at
/// first.
void require_answering_switch(MadSession& session) {
  const auto get = [&](const ib_portid_t& route, MadQuery query) {
    const MadAnswer answer = session.asker.ask({{route, {query}}})[0][0];
    if (!answer) throw SubnetRefused(SubnetObstacle::no_answer);
    return answer;
  };
  const int port = session.channel.port_number();
  ib_portid_t route{};
  const MadAnswer own = get(route, {IB_ATTR_PORT_INFO, static_cast<unsigned>(port)});
  if (!PortInfo{own.data(), own.data()}.is_link_up())
    throw SubnetRefused(SubnetObstacle::port_down);
  route.drpath.cnt = 1;
  route.drpath.p[1] = static_cast<std::uint8_t>(port);
  if (get(route, {IB_ATTR_NODE_INFO})[IB_NODE_TYPE_F] != IB_NODE_SWITCH)
    throw SubnetRefused(SubnetObstacle::no_switch);
}

}  // namespace

std::optional<SubnetRefusal> check_subnet_access(const std::string& device, int port,
                                                 const KeepAlive& keep_alive) {
  try {
    MadSession subnet(Management::subnet, device, port, keep_alive);
    require_answering_switch(subnet);
    return std::nullopt;
  } catch (const SubnetRefused& refused) {
    return refused.at(device, port);
  }
}

SubnetDiscovery discover_subnet(const std::string& device, int port, const KeepAlive& keep_alive) {
  if (auto refusal = check_subnet_access(device, port, keep_alive)) return {std::move(refusal)};
  try {
    const FoundNodes found = search_nodes(umad_port_for(Management::subnet, device, port),
                                          keep_alive, monotonic_now() + subnet_patience);
    if (found->switches == nullptr) throw SubnetRefused(SubnetObstacle::no_answer);
    MadSession subnet(Management::subnet, device, port, keep_alive);
    return map_found_nodes(*found, subnet.asker);
  } catch (const SubnetRefused& refused) {
    return {refused.at(device, port)};
  }
}

ForwardingReading read_forwarding(const std::string& device, int port, const FabricMap& map,
                                  const KeepAlive& keep_alive) {
  try {
    MadSession subnet(Management::subnet, device, port, keep_alive);
    require_answering_switch(subnet);
    return read_tables_again(subnet.asker, map);
  } catch (const SubnetRefused& refused) {
    ForwardingReading reading{refused.at(device, port)};
    for (const auto& each : map.switches) reading.unread.push_back(each.name);
    return reading;
  }
}

SubnetCounters read_port_counters(const std::string& device, int port, const FabricMap& map,
                                  const KeepAlive& keep_alive) {
  const auto nodes = mapped_nodes(map);
  try {
    MadSession subnet(Management::subnet, device, port, keep_alive);
    require_answering_switch(subnet);
    MadSession performance(Management::performance, device, port, keep_alive);
    return {std::nullopt, read_counters_of(nodes, subnet.asker, performance.asker)};
  } catch (const SubnetRefused& refused) {
    return {refused.at(device, port), unread_ports(nodes)};
  }
}

}  // namespace fabricmark
