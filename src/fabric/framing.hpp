#pragma once

// How much of a link's rate is left for payload. Acknowledgements and requests, which go the other
// way, are not counted.

#include "model/endpoint.hpp"
#include "model/operations.hpp"

namespace fabricmark {

/// The headers that an endpoint puts on a packet.
struct Framing {
  bool infiniband{};
  bool roce_v1{};
  bool ipv6{};
  int vlan_tags{};
};

Framing framing_of(const Endpoint& endpoint, Transport transport);

// The bytes that one message takes. `mtu` is the RDMA path's, or for a socket the interface's.
double bytes_on_wire(Transport transport, MessageKind message, const Framing& framing, int mtu);
double bytes_on_pcie(Transport transport, MessageKind message);

}  // namespace fabricmark
