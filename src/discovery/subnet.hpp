#pragma once

// This folder asks the fabric what it is made of: an InfiniBand subnet by management datagrams, and
// Ethernet switches by LLDP. It only reads.

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/text.hpp"
#include "model/fabric_map.hpp"

namespace fabricmark {

/// It is called several times a second while a subnet is read, on the caller's thread, and may
/// throw.
using KeepAlive = std::function<void()>;

enum class SubnetObstacle : std::int8_t {
  not_built,
  no_library,
  /// The port has no umad device: ib_umad is not loaded, or a container was not given the device.
  no_device,
  no_privilege,
  /// The port may not send subnet management packets, as a virtual function may not.
  no_management,
  port_down,
  /// Neither the own port nor its neighbour answers, which is what an M_Key does.
  no_answer,
  /// The port is cabled straight to another adapter.
  no_switch,
  out_of_time,
  /// The search broke off, or the answers contradict each other, as with a GUID that two nodes
  /// have.
  failed
};

/// Why a subnet could not be read. `output/subnet_text.hpp` words it, with the remedy.
struct SubnetRefusal {
  SubnetObstacle obstacle{};
  std::string device{};
  std::int32_t port{};
  /// The loader's or the system's own words, if any.
  std::string detail{};

  static auto members(auto& self) {
    return std::tie(self.obstacle, self.device, self.port, self.detail);
  }
};

/// A switch's port, by the switch's name and node GUID in the map.
struct SubnetPort {
  std::string switch_name;
  std::string switch_id;
  std::int32_t port{};

  static auto members(auto& self) { return std::tie(self.switch_name, self.switch_id, self.port); }
};

struct SubnetDiscovery {
  /// With a refusal, all else is empty.
  std::optional<SubnetRefusal> refusal{};
  FabricMap map{};
  /// The ports that did not answer, or whose link is up while its far end did not. Any cable may be
  /// there and any node behind it, so nothing that is absent from `map` is known to be missing.
  std::vector<SubnetPort> silent{};
  /// The ports whose link is up but not active, so that it carries no data. `map` has these cables.
  std::vector<SubnetPort> inactive{};
  /// The switches whose forwarding table could not be read whole. `map` has none of it.
  Strings without_table{};
  /// The GUID of every adapter port that was found, sorted and written as `Endpoint::guid` is. An
  /// endpoint that is among them is on this subnet, and needs no other reader.
  Strings port_guids{};
  /// What `map` leaves out, as the readers of dumps say it.
  Strings notes{};

  static auto members(auto& self) {
    return std::tie(self.refusal, self.map, self.silent, self.inactive, self.without_table,
                    self.port_guids, self.notes);
  }
};

struct LocalSubnetPort {
  std::string device;
  int port{};
  std::string guid;
};

/// Lists this host's InfiniBand ports whose link is up, as libibumad sees them; none without it.
std::vector<LocalSubnetPort> list_subnet_ports();

/// Returns what keeps this process from reading the subnet at a port of an RDMA device. It asks
/// only the port and its neighbour, which takes a millisecond, or a second if they are silent.
std::optional<SubnetRefusal> check_subnet_access(const std::string& device, int port,
                                                 const KeepAlive& keep_alive);

/// Finds the subnet's switches, adapters, cables, forwarding tables and kind of routing.
SubnetDiscovery discover_subnet(const std::string& device, int port, const KeepAlive& keep_alive);

struct ForwardingReading {
  std::optional<SubnetRefusal> refusal{};
  /// The rows of the switches that answered, as `FabricMap::forwarding` has them.
  std::vector<ForwardingRecord> forwarding{};
  /// The switches whose rows differ from those in the map, and those that could not be read.
  Strings changed{};
  Strings unread{};

  static auto members(auto& self) {
    return std::tie(self.refusal, self.forwarding, self.changed, self.unread);
  }
};

/// Reads the tables of the map's switches again. Each is asked for its GUID first, so one of
/// another subnet, or one whose LID has changed, is unread.
ForwardingReading read_forwarding(const std::string& device, int port, const FabricMap& map,
                                  const KeepAlive& keep_alive);

}  // namespace fabricmark
