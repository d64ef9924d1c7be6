#include "transport/dpdk/next_hops.hpp"

#include <set>

#include "host/own_addresses.hpp"
#include "transport/socket/socket.hpp"

namespace fabricmark {

void announce(const Interface& interface, const SocketAddress& peer) {
  const Descriptor socket = open_socket(interface, SOCK_DGRAM);
  set_option(socket.get(), IPPROTO_IP, IP_TTL, 1);
  sendto(socket.get(), nullptr, 0, 0, NativeAddress(peer).get(), NativeAddress::size());
}

std::vector<NextHop> find_next_hops(const Interface& interface, const std::vector<DpdkPeer>& peers,
                                    Nanos patience, const std::function<void()>& keep_alive) {
  const auto own = list_own_addresses();
  std::vector<NextHop> hops;
  for (const DpdkPeer& peer : peers) {
    NextHop& hop =
        hops.emplace_back(NextHop{next_hop(interface.name, *interface.address, peer.address.ip)});
    // The kernel does not answer its own ARP, so another port of this host has to say its address.
    if (std::ranges::any_of(own,
                            [&](const OwnAddress& each) { return each.network.base == hop.ip; }))
      hop.mac = peer.mac;
    keep_alive();
  }
  const Nanos deadline = monotonic_now() + patience;
  for (Nanos pause = millisecond;; pause = std::min(2 * pause, 250 * millisecond)) {
    const auto neighbours = neighbours_on(interface.name);
    std::set<std::string> asked;
    for (std::size_t index = 0; index < hops.size(); ++index) {
      if (hops[index].mac) continue;
      const std::string address = hops[index].ip.text();
      if (const auto known = neighbours.find(address); known != neighbours.end()) {
        hops[index].mac = known->second;
      } else if (asked.insert(address).second) {
        announce(interface, peers[index].address);
      }
    }
    if (asked.empty() || monotonic_now() > deadline) return hops;
    keep_alive();
    sleep_for(pause);
  }
}

}  // namespace fabricmark
