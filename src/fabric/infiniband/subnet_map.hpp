#pragma once

// This folder makes a FabricMap of InfiniBand subnets, from dumps or from a discovery, and walks
// its routes.

#include <cstdint>
#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "base/text.hpp"
#include "fabric/link_rate.hpp"
#include "model/fabric_map.hpp"

namespace fabricmark {

/// The entry of a forwarding table for a LID that the switch has no route to.
inline constexpr std::uint8_t no_route = 255;

inline constexpr int last_unicast_lid = 0xbfff;
constexpr bool is_unicast_lid(int lid) { return lid > 0 && lid <= last_unicast_lid; }

/// Writes a GUID as a FabricMap has it.
std::string guid_text(std::uint64_t guid);

/// In these, a LID that is not a unicast one, such as 0 or 65535, stands for none.
struct SubnetSwitch {
  std::uint64_t guid{};
  std::string description{};
  int lid{};
  /// It is 0 where it is not known.
  int ports{};
  Routing routing{};
};

struct SubnetSwitchPort {
  /// The switch's node GUID.
  std::uint64_t guid{};
  int port{};

  // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 takes the 0 of <=> for a pointer.
  auto operator<=>(const SubnetSwitchPort&) const = default;
};

/// A port of a channel adapter, which may be a SHARP aggregation node.
struct SubnetAdapterPort {
  /// The port's GUID, and not the node's. It is 0 where it is not known.
  std::uint64_t guid{};
  int port{};
  int lid{};
  std::string description{};
};

/// Gathers one or more subnets, in any order. A part may be added again, as a link is from its
/// other end; the first description counts, and the lower rate. What else contradicts an earlier
/// call throws an InputError without a place.
class SubnetMapBuilder {
 public:
  void add_switch(const SubnetSwitch& added);
  /// Adds a cable between two switches.
  void add_trunk(SubnetSwitchPort one, SubnetSwitchPort other, const LinkRate& rate);
  void add_adapter(SubnetSwitchPort at, const SubnetAdapterPort& adapter, const LinkRate& rate);
  /// Routers, and adapters that are cabled to each other, are only counted in a note.
  void add_router(SubnetSwitchPort at);
  void add_adapter_without_switch(std::uint64_t port_guid);
  /// Adds entries of a switch's linear forwarding table. The first of `ports` is for `first_lid`.
  void add_forwarding(std::uint64_t guid, int first_lid, std::span<const std::uint8_t> ports);

  bool has_switch(std::uint64_t guid) const { return switches_.contains(guid); }

  /// Switches are in the order of their names, and each connected group of them is a subnet. A
  /// switch that only a link names is called by its GUID. Tiers and ranks are left empty.
  FabricMap finish() const;
  /// What the map leaves out or doubts, in words for the user.
  Strings notes() const;

 private:
  struct Peer {
    enum class Kind : std::int8_t { trunk, adapter, router };
    Kind kind{};
    SubnetSwitchPort trunk{};
    SubnetAdapterPort adapter{};
    LinkRate rate{};
    bool has_two_rates{};

    bool is_nic() const;
  };

  Peer& connect(SubnetSwitchPort at, const Peer& peer);
  std::string port_text(SubnetSwitchPort at) const;
  std::map<std::uint64_t, int> subnets_of(std::span<const std::uint64_t> in_order) const;

  std::map<std::uint64_t, SubnetSwitch> switches_;
  /// What each cabled port of each switch leads to.
  std::map<std::uint64_t, std::map<int, Peer>> peers_;
  std::map<std::uint64_t, SubnetSwitchPort> adapter_places_;
  std::set<std::uint64_t> without_switch_;
  std::map<std::uint64_t, std::vector<std::uint8_t>> tables_;
};

}  // namespace fabricmark
