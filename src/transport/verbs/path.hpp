#pragma once

// What two ports must agree on before a queue pair can join them. No verbs call is made here.

#include <optional>
#include <vector>

#include "host/addressing.hpp"
#include "host/nic_choice.hpp"
#include "model/settings_fwd.hpp"

namespace fabricmark {

/// What a port tells its peers.
struct PortOffer {
  /// This says why the port cannot carry flows now, and is empty if it can.
  std::string problem;
  LinkLayer link_layer{};
  int lid{};
  bool needs_grh{};
  std::vector<GidChoice> gids;
  /// On InfiniBand, the GID by which other subnets reach it.
  std::optional<GidChoice> routable_gid;
  int mtu{};
  int pkey_index{};
  int pkey{};
  int reads_as_initiator{};
  int reads_as_target{};

  static auto members(auto& self) {
    return std::tie(self.problem, self.link_layer, self.lid, self.needs_grh, self.gids,
                    self.routable_gid, self.mtu, self.pkey_index, self.pkey,
                    self.reads_as_initiator, self.reads_as_target);
  }
};

/// `port` is `nic`'s, as it is now.
PortOffer make_offer(const RdmaPort& port, const ChosenNic& nic, const WorkloadSettings& settings);

/// The path from this end to the other.
struct Path {
  /// This says why there is no path, and is empty if there is one.
  std::string problem;
  GidChoice local_gid;
  GidChoice remote_gid;
  int local_lid{};
  int remote_lid{};
  bool global{};
  int mtu{};
  int reads_out{};
  int reads_in{};
  /// It joins two InfiniBand subnets, and no GID tells which LID leads to the router.
  bool lacks_router{};
  /// The class is set only where rdma_cm has settled it.
  std::optional<int> traffic_class;
};

/// Both ends reach the same answer, mirrored.
Path find_path(const PortOffer& local, const PortOffer& remote);

}  // namespace fabricmark
