#pragma once

// The IP addresses of this network namespace.

#include <string>
#include <vector>

#include "host/nic.hpp"

namespace fabricmark {

struct OwnAddress {
  std::string interface;
  /// The network's base is the address itself.
  Subnet network;
};

/// Lists the addresses in the kernel's order, without the link-local ones of IPv6.
std::vector<OwnAddress> list_own_addresses();

/// Says whether IPv4 from another port of this namespace is dropped when it arrives by a cable, as
/// a forgery. `other` names that port's interface or RDMA device.
bool drops_packets_from(const Interface& interface, const std::string& other);

/// In a container, a RoCE port's table also has the GIDs of the host and of other containers, whose
/// interface numbers mean something else here. Leaves those without an interface, or drops them if
/// the port has an address of ours.
void keep_own_gids(const Sysfs& sysfs, const std::vector<OwnAddress>& addresses, RdmaPort& port);

}  // namespace fabricmark
