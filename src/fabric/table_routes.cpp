#include "fabric/table_routes.hpp"

#include <algorithm>
#include <set>

#include "base/ranges.hpp"

namespace fabricmark {
namespace {

TableStanding weaker_standing(TableStanding one, TableStanding other) {
  using enum TableStanding;
  constexpr std::array strongest_first{exact, unconfirmed, none, rerouted, adaptive};
  return place_in(strongest_first, one) > place_in(strongest_first, other) ? one : other;
}

}  // namespace

TableRoutes::TableRoutes(const std::vector<Endpoint>& endpoints, const FabricMap& map,
                         const SwitchGraph& graph, const TableReadings& readings)
    : graph_(graph),
      tables_(map),
      nics_(endpoints.size()),
      entering_(graph.names.size()),
      rates_(graph.links.size()),
      changes_(map.switches.size()) {
  for (const auto& name : graph.names) rows_.push_back(tables_.switch_named(name));
  std::map<std::pair<std::string_view, std::string_view>, int> leaving_by;
  for (int link = 0; link < std::ssize(graph.links); ++link) {
    const SwitchLink& its = graph.links[link];
    leaving_by[{graph.names[its.from], its.port}] = link;
    entering_[its.to].push_back(link);
  }
  for (const CableRecord& cable : map.cables) {
    const auto found = leaving_by.find({cable.from, cable.port});
    links_.push_back(found == leaving_by.end() ? std::nullopt : std::optional(found->second));
    if (links_.back()) rates_[*links_.back()] = cable.gbps;
  }

  // A packet that one switch may divert can reach any other, so the whole subnet is adaptive.
  std::set<std::optional<std::int32_t>> adaptive;
  for (const SwitchRecord& each : map.switches) {
    if (each.routing == Routing::adaptive) adaptive.insert(each.subnet);
  }
  for (const SwitchRecord& each : map.switches) {
    standings_.push_back(adaptive.contains(each.subnet) ? TableStanding::adaptive
                         : each.routing == Routing::by_table && readings.are_confirmed
                             ? TableStanding::exact
                             : TableStanding::unconfirmed);
  }
  if (!readings.are_followed) return;
  find_nics(endpoints, map);
  for (const RerouteRecord& reroute : readings.reroutes) take(reroute, readings);
  std::set<int> leaves;
  for (const Nic& nic : nics_) {
    if (!nic.row) continue;
    const int row = *tables_.switch_of(*nic.row);
    if (map.switches[row].routing == Routing::by_table &&
        standings_[row] != TableStanding::adaptive)
      leaves.insert(row);
  }
  are_worth_reading_ = leaves.size() > 1;
}

/// A LID that the map gives to another port, or on another switch, would lead there.
void TableRoutes::find_nics(const std::vector<Endpoint>& endpoints, const FabricMap& map) {
  std::map<std::pair<std::optional<int>, std::optional<int>>, int> by_leaf_and_lid;
  for (int row = 0; row < std::ssize(map.nics); ++row) {
    if (const auto leaf = tables_.switch_of(row)) by_leaf_and_lid[{leaf, map.nics[row].lid}] = row;
  }
  for (const Endpoint& each : endpoints) {
    const auto found = by_leaf_and_lid.find({rows_[graph_.leaves[each.rank]], each.lid});
    if (found == by_leaf_and_lid.end()) continue;
    const std::string& guid = map.nics[found->second].id;
    if (guid.empty() || each.guid.empty() || guid == each.guid)
      nics_[each.rank] = {found->second, *each.lid};
  }
}

void TableRoutes::take(const RerouteRecord& reroute, const TableReadings& readings) {
  const auto row = tables_.switch_named(reroute.switch_name);
  if (!row) return;
  if (reroute.window < readings.first_window) return tables_.set(*row, reroute.port, reroute.lids);
  std::vector<TableStanding>& changes = changes_[*row];
  for (const int lid : expand_numbers(reroute.lids)) {
    if (!tables_.port_for(*row, lid)) continue;
    if (lid >= std::ssize(changes)) changes.resize(lid + 1, TableStanding::exact);
    changes[lid] = weaker_standing(
        changes[lid], reroute.port ? TableStanding::rerouted : TableStanding::unconfirmed);
  }
}

TableStanding TableRoutes::standing_at(int row, int lid) const {
  return lid < std::ssize(changes_[row]) ? weaker_standing(standings_[row], changes_[row][lid])
                                         : standings_[row];
}

TableRoutes::Found TableRoutes::find(int leaf, Rank to) const {
  if (!rows_[leaf] || leaf == graph_.leaves[to]) return {};
  if (standings_[*rows_[leaf]] == TableStanding::adaptive) return {TableStanding::adaptive};
  const Nic& nic = nics_[to];
  if (!nic.row) return {};
  TableRoute walked = tables_.walk(*rows_[leaf], *nic.row);
  if (walked.end != WalkEnd::arrived) return {};
  Found found{standing_at(walked.last_switch, nic.lid), std::move(walked.cables)};
  for (int& step : found.links) {
    if (!links_[step]) return {};
    step = *links_[step];
    found.standing =
        weaker_standing(found.standing, standing_at(*rows_[graph_.links[step].from], nic.lid));
  }
  if (found.standing == TableStanding::rerouted) found.links.clear();
  return found;
}

const std::vector<Rank>& TableRoutes::destinations_behind(int link) const {
  if (!destinations_.empty()) return destinations_[link];
  destinations_.resize(graph_.links.size());
  const std::set<int> leaves(graph_.leaves.begin(), graph_.leaves.end());
  for (Rank to = 0; to < std::ssize(nics_) && are_worth_reading_; ++to) {
    for (const int leaf : leaves) {
      const Found found = find(leaf, to);
      if (found.standing != TableStanding::exact) continue;
      for (const int crossed : found.links) {
        std::vector<Rank>& behind = destinations_[crossed];
        if (behind.empty() || behind.back() != to) behind.push_back(to);
      }
    }
  }
  return destinations_[link];
}

/// The ways to one LID that arrive form a tree, so this ends.
bool TableRoutes::for_each_switch_before(int link, Rank to,
                                         const std::function<bool(int)>& visit) const {
  const int at = graph_.links[link].from;
  return visit(at) && std::ranges::all_of(entering_[at], [&](int before) {
           const auto row = rows_[graph_.links[before].from];
           const auto port = row ? tables_.port_for(*row, nics_[to].lid) : std::nullopt;
           const auto cable = port ? tables_.cable_at(*row, *port) : std::nullopt;
           return !cable || links_[*cable] != before || for_each_switch_before(before, to, visit);
         });
}

}  // namespace fabricmark
