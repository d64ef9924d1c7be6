#pragma once

// The number of routers between two endpoints, from the TTL that is left in a datagram when it
// arrives. This needs neither ICMP nor a working way back.

#include <map>

#include "transport/trace/origin.hpp"

namespace fabricmark {

/// Where a HopCounter listens, and the token that its senders must send.
struct CounterAddress {
  /// The port is 0 if it cannot listen.
  SocketAddress socket;
  std::uint64_t token{};
};

class HopCounter {
 public:
  explicit HopCounter(const ProbeOrigin& origin);

  const CounterAddress& address() const { return address_; }
  /// Reads what has arrived, and notes the fewest hops from each sender.
  void read(std::map<Rank, int>& hops);

 private:
  Descriptor socket_;
  CounterAddress address_;
};

/// Sends each counter a datagram from a new port, and so by a new choice of route.
void send_to_counters(const ProbeOrigin& origin, Rank self,
                      const std::vector<CounterAddress>& counters);

}  // namespace fabricmark
