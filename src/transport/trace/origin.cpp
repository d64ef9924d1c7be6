#include "transport/trace/origin.hpp"

#include <algorithm>

#include "transport/transport_info.hpp"

namespace fabricmark {

bool ProbeOrigin::is_beside(const IpAddress& remote) const {
  return remote == interface.address || remote.is_link_local() ||
         (!interface.subnet.empty() && parse_subnet(interface.subnet).contains(remote));
}

Descriptor ProbeOrigin::open(int type, std::uint16_t port, int ttl) const {
  Descriptor socket;
  const auto bind_to = [&](std::uint16_t own) {
    socket = open_socket(interface, type, own, port != 0);
    return socket ? 0 : errno;
  };
  port != 0 ? bind_to(port) : take_free_port(ports, bind_to);
  if (!socket) return socket;
  const auto [level, class_name] = class_option(interface);
  if (set_option(socket.get(), level, class_name, traffic_class) != 0 ||
      set_option(socket.get(), level, level == IPPROTO_IP ? IP_TTL : IPV6_UNICAST_HOPS, ttl) != 0)
    return {};
  return socket;
}

std::vector<ProbeOrigin> probe_origins(const ChosenNic& nic, const WorkloadSettings& settings,
                                       std::optional<PortRange> ports) {
  std::vector<ProbeOrigin> origins;
  if (transport_info(settings.transport).uses_interface() && nic.interface &&
      nic.interface->address) {
    origins.push_back({nic.interface->address->is_ipv4() ? GidKind::v2_ipv4 : GidKind::v2_ipv6,
                       *nic.interface, traffic_class_of(settings, 0), ports});
  }
  if (!transport_info(settings.transport).uses_rdma_port() || !nic.port) return origins;
  for (const GidChoice& choice : usable_gids(*nic.port, gid_filter(nic, settings))) {
    Interface interface;
    if (nic.interface && nic.interface->address == choice.gid) {
      interface = *nic.interface;
    } else {
      interface.name = std::ranges::find(nic.port->gids, choice.index, &GidEntry::index)->interface;
      interface.address = choice.gid;
    }
    origins.push_back({choice.kind, interface,
                       traffic_class_of(settings, nic.port->traffic_class.value_or(0)), ports});
  }
  return origins;
}

}  // namespace fabricmark
