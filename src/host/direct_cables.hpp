#pragma once

// Clusters without a switch, in which each cable joins two hosts and has a subnet of its own.

#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "base/ip_address.hpp"

namespace fabricmark {

/// What a NIC's addresses and routes show of its cable.
struct NicWiring {
  std::string host;
  int rail{};
  /// The subnet is empty if the NIC has no address, or is down.
  std::string subnet;
  IpAddress address;
  std::vector<IpAddress> gateways;

  static auto members(auto& self) {
    return std::tie(self.host, self.rail, self.subnet, self.address, self.gateways);
  }
};

/// Gives each NIC the number of its cable, to serve as its rail. A NIC whose cable leads to no NIC
/// of the run has a number to itself. Nullopt if there may be a switch or a router, or if the rails
/// follow the cables already.
std::optional<std::vector<int>> number_direct_cables(const std::vector<NicWiring>& ends);

}  // namespace fabricmark
