#pragma once

// The routes of InfiniBand subnets, from their switches' forwarding tables.

#include <unordered_map>

#include "model/fabric_map.hpp"

namespace fabricmark {

/// How the walk through the tables to a LID ends.
enum class WalkEnd : std::int8_t {
  arrived,
  /// The map lacks the table of a switch on the way.
  no_table,
  /// A table has no port for the LID.
  no_entry,
  /// The port has no cable, or leads to another NIC.
  dead_end,
  loop,
};
constexpr auto names_of(WalkEnd) {
  return std::to_array<std::string_view>({"arrived", "no_table", "no_entry", "dead_end", "loop"});
}

struct TableRoute {
  WalkEnd end{};
  /// The rows of the map's `cables` that it crosses, in order.
  std::vector<int> cables{};
  /// The row of `switches` at which it ends.
  int last_switch{};
};

/// Switches and NICs go by their rows in the map, which need not outlive this.
class ForwardingTables {
 public:
  /// No subnet is wider than the 64 hops of a directed route, so a longer walk is a loop.
  static constexpr int most_hops = 64;

  explicit ForwardingTables(const FabricMap& map);

  /// Makes a switch send these LIDs, as in "3,7-9", out of a port, or out of none that is known.
  void set(int at, std::optional<int> port, const std::string& lids);

  std::optional<int> switch_named(const std::string& name) const;
  /// The switch of a NIC, if the NIC has a LID.
  std::optional<int> switch_of(int nic) const;
  std::optional<int> port_for(int at, int lid) const;
  /// The row of the map's `cables` that leaves a switch by a port.
  std::optional<int> cable_at(int at, int port) const;

  /// Follows the tables from a switch to a NIC for which `switch_of` has a value. With an LMC, that
  /// is the route to its base LID.
  TableRoute walk(int from_switch, int to_nic) const;

 private:
  struct Switch {
    /// The port for each LID.
    std::vector<std::uint8_t> ports;
    /// The cable that leaves by each port, or -1.
    std::vector<int> cables;
  };
  struct Destination {
    std::optional<int> leaf{};
    std::optional<int> port{};
    int lid{};
  };

  std::unordered_map<std::string, int> rows_by_name_;
  std::vector<Switch> switches_;
  std::vector<Destination> nics_;
  /// The switch to which each cable leads.
  std::vector<int> far_ends_;
};

/// The route from the NICs on a switch to a NIC, which does not arrive. All are rows of the map.
struct UnresolvedRoute {
  int from_switch{};
  int to_nic{};
  WalkEnd end{};
  int last_switch{};
};

struct RouteCount {
  /// The ordered pairs of NICs that have LIDs, in each subnet that has tables.
  std::int64_t routes{};
  std::int64_t resolved{};
  /// At most ten.
  std::vector<UnresolvedRoute> first_unresolved{};
};

RouteCount count_routes(const FabricMap& map);

}  // namespace fabricmark
