// DPDK leaves routes and ARP to the kernel, which has the interface too.
#pragma once

#include <functional>

#include "base/clock.hpp"
#include "host/netlink.hpp"
#include "host/nic.hpp"
#include "transport/native_address.hpp"

namespace fabricmark {

struct DpdkPeer {
  SocketAddress address;
  MacAddress mac;
};

/// Where a peer's frames must be sent. `mac` is null if that address did not answer.
struct NextHop {
  IpAddress ip;
  std::optional<MacAddress> mac;
};

/// Has the kernel send an empty datagram that the first router drops. So it resolves the next hop,
/// and the switches learn where this NIC is, without which they would flood its packets to every
/// port.
void announce(const Interface& interface, const SocketAddress& peer);

/// Returns the next hop to each peer. It waits at most `patience` for them to answer.
std::vector<NextHop> find_next_hops(const Interface& interface, const std::vector<DpdkPeer>& peers,
                                    Nanos patience, const std::function<void()>& keep_alive);

}  // namespace fabricmark
