#include "fabric/reroutes.hpp"

#include <map>
#include <set>

#include "base/ranges.hpp"
#include "fabric/infiniband/routes.hpp"

namespace fabricmark {
namespace {

/// Returns each NIC's LID, and whether that still belongs to the same port in the same place.
std::map<int, bool> lids_that_stay(const FabricMap& stored, const FabricMap& now) {
  const auto place_of = [](const NicPortRecord& nic) {
    return std::tuple(nic.lid, nic.id, nic.switch_name, nic.switch_port);
  };
  std::set<decltype(place_of({}))> places;
  for (const NicPortRecord& nic : now.nics) places.insert(place_of(nic));
  std::map<int, bool> lids;
  for (const NicPortRecord& nic : stored.nics) {
    if (nic.lid) lids[*nic.lid] |= places.contains(place_of(nic));
  }
  return lids;
}

bool lead_to_the_same_port(const FabricMap& stored, std::optional<int> then, const FabricMap& now,
                           std::optional<int> cable) {
  if (!then || !cable) return !then && !cable;
  return stored.cables[*then].to == now.cables[*cable].to &&
         stored.cables[*then].to_port == now.cables[*cable].to_port;
}

}  // namespace

std::vector<RerouteRecord> find_reroutes(const FabricMap& stored,
                                         const std::vector<RerouteRecord>& earlier,
                                         const FabricMap& now, std::int32_t window) {
  ForwardingTables before(stored);
  for (const RerouteRecord& row : earlier) {
    if (const auto at = before.switch_named(row.switch_name)) before.set(*at, row.port, row.lids);
  }
  const ForwardingTables present(now);
  const std::map<int, bool> lids = lids_that_stay(stored, now);
  std::vector<RerouteRecord> rows{{window}};
  for (int then = 0; then < std::ssize(stored.switches); ++then) {
    const SwitchRecord& unit = stored.switches[then];
    if (unit.routing != Routing::by_table) continue;
    const auto at = present.switch_named(unit.name);
    const bool is_same =
        at && now.switches[*at].id == unit.id && now.switches[*at].routing == Routing::by_table;
    std::map<std::optional<int>, std::vector<int>> moved;
    for (const auto& [lid, stays] : lids) {
      auto port = is_same && stays ? present.port_for(*at, lid) : std::nullopt;
      if (port && !lead_to_the_same_port(stored, before.cable_at(then, *port), now,
                                         present.cable_at(*at, *port)))
        port.reset();
      if (port != before.port_for(then, lid)) moved[port].push_back(lid);
    }
    for (const auto& [port, its] : moved)
      rows.push_back({window, unit.name, port, fold_numbers(its)});
  }
  return rows;
}

}  // namespace fabricmark
