#pragma once

#include "base/port_range.hpp"
#include "host/nic_choice.hpp"
#include "transport/socket/socket.hpp"

namespace fabricmark {

/// An address that a workload's packets may leave from. Two ends use the best kind that both have.
struct ProbeOrigin {
  GidKind kind{};
  Interface interface;
  int traffic_class{};
  /// Port 0 stands for any of these.
  std::optional<PortRange> ports{};

  /// Says whether its packets have UDP or TCP ports.
  bool is_ip() const {
    return kind == GidKind::v2_ipv4 || kind == GidKind::v2_ipv6 || kind == GidKind::v2_link_local;
  }
  /// Says whether no router lies between it and `remote`, by the addresses alone.
  bool is_beside(const IpAddress& remote) const;
  /// Opens a socket for packets of the workload's class that pass at most `ttl` - 1 routers.
  Descriptor open(int type, std::uint16_t port, int ttl) const;
};

/// Lists the origins that a NIC has, best first.
std::vector<ProbeOrigin> probe_origins(const ChosenNic& nic, const WorkloadSettings& settings,
                                       std::optional<PortRange> ports);

}  // namespace fabricmark
