#pragma once

// Asks the routers along a five-tuple for their addresses, with packets that expire there.

#include <functional>

#include "base/clock.hpp"
#include "transport/trace/origin.hpp"

namespace fabricmark {

struct ProbedRoute {
  struct Hop {
    int ttl{};
    std::optional<IpAddress> router{};
    /// The destination or a router refused the probe, so another would tell no more.
    bool refused{};
    /// Its last probe left at this time, which is 0 if none did.
    Nanos asked{};
  };

  const ProbeOrigin* origin{};
  /// SOCK_STREAM sends a SYN.
  int type{};
  std::uint16_t port{};
  SocketAddress remote;
  /// These are the hops to ask for, by rising TTL.
  std::vector<Hop> hops{};
  /// A probe reached the destination.
  bool arrived{};
};

struct ProbeLimits {
  /// How often a silent hop is asked, unless the switches are seen to ration their answers.
  int tries{};
  /// The first try waits this long, and each of the next two twice as long again.
  Nanos patience{};
  Nanos total{};
};

/// Fills in the hops of all routes side by side. No two may have the same five-tuple.
void probe_routes(std::vector<ProbedRoute>& routes, const ProbeLimits& limits,
                  const std::function<void()>& keep_alive);

}  // namespace fabricmark
