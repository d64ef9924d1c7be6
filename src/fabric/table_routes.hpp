#pragma once

// The routes between a run's NICs on InfiniBand, and how far one case may rely on each.

#include <functional>

#include "fabric/graph.hpp"
#include "fabric/infiniband/routes.hpp"
#include "model/reroutes.hpp"

namespace fabricmark {

/// What the forwarding tables say of a route.
enum class TableStanding : std::int8_t {
  /// They do not have it, or its packets need not follow them.
  none,
  exact,
  /// They come from a file, or were not read after the flows had run.
  unconfirmed,
  /// It changed since the reading before the case, at a time that is not known.
  rerouted,
  adaptive
};
constexpr auto names_of(TableStanding) {
  return std::to_array<std::string_view>({"none", "exact", "unconfirmed", "rerouted", "adaptive"});
}

/// What a case knows of the forwarding tables, beside the map.
struct TableReadings {
  /// Its packets are addressed to the LIDs of the run's NICs.
  bool are_followed{};
  /// A reading follows its last window, or will.
  bool are_confirmed{};
  std::int32_t first_window{};
  /// These are of all readings so far, in order.
  std::vector<RerouteRecord> reroutes{};
};

/// Switches and links go by their numbers in the graph.
class TableRoutes {
 public:
  struct Found {
    TableStanding standing{};
    /// Only an exact or unconfirmed route has them.
    std::vector<int> links{};
  };

  TableRoutes(const std::vector<Endpoint>& endpoints, const FabricMap& map,
              const SwitchGraph& graph, const TableReadings& readings);

  /// Some route between leaves would be exact if a reading confirmed it.
  bool are_worth_reading() const { return are_worth_reading_; }
  Found find(int leaf, Rank to) const;

  /// The link's nominal rate, if the map has it.
  std::optional<double> gbps_of(int link) const { return rates_[link]; }

  /// Returns the NICs to which some leaf's exact route crosses the link.
  const std::vector<Rank>& destinations_behind(int link) const;
  /// Calls `visit` with each switch whose packets for one of those NICs cross the link, for as long
  /// as it returns true. Returns its last result.
  bool for_each_switch_before(int link, Rank to, const std::function<bool(int)>& visit) const;

 private:
  struct Nic {
    /// Its row in the map, if that has its switch and LID.
    std::optional<int> row{};
    int lid{};
  };

  void find_nics(const std::vector<Endpoint>& endpoints, const FabricMap& map);
  void take(const RerouteRecord& reroute, const TableReadings& readings);
  TableStanding standing_at(int row, int lid) const;

  SwitchGraph graph_;
  ForwardingTables tables_;
  std::vector<Nic> nics_;
  bool are_worth_reading_ = false;
  // These two are indexed by switch.
  std::vector<std::optional<int>> rows_;
  std::vector<std::vector<int>> entering_;
  /// These give the link of each of the map's cables, and the rate of each link.
  std::vector<std::optional<int>> links_;
  std::vector<std::optional<double>> rates_;
  // These two are indexed by the map's switches. The second has the LIDs whose entries changed.
  std::vector<TableStanding> standings_;
  std::vector<std::vector<TableStanding>> changes_;

  mutable std::vector<std::vector<Rank>> destinations_;
};

}  // namespace fabricmark
