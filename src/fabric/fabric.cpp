#include "fabric/fabric.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "base/random.hpp"

namespace fabricmark {
namespace {

bool answers_differ(const TraceRecord& one, const TraceRecord& other) {
  const Strings first = hops_of(one);
  const Strings second = hops_of(other);
  for (std::size_t hop = 0; hop < std::min(first.size(), second.size()); ++hop) {
    if (first[hop] != second[hop] && first[hop] != silent_hop && second[hop] != silent_hop)
      return true;
  }
  return false;
}

std::vector<TraceRecord> silent_after_the_first_hop(std::vector<TraceRecord> traces) {
  for (TraceRecord& trace : traces) {
    Strings hops = hops_of(trace);
    if (!hops.empty()) std::fill(hops.begin() + 1, hops.end(), silent_hop);
    trace.hops = join(hops, " ");
  }
  return traces;
}

}  // namespace

Fabric::Fabric(const std::vector<Endpoint>& endpoints, const FabricMap& map,
               const std::vector<TraceRecord>& traces, const TableReadings& readings)
    : endpoints_(&endpoints),
      one_host_(std::ranges::all_of(
          endpoints, [&](const Endpoint& each) { return each.host == endpoints[0].host; })),
      graph_(planned_graph(endpoints, map.cables)) {
  std::map<std::string, Rank> first_ranks;
  for (const Endpoint& each : endpoints)
    hosts_.push_back(one_host_ ? each.rank
                               : first_ranks.emplace(each.host, each.rank).first->second);
  compare_repeated(traces);
  if (is_adaptive_) {
    lay_out(map.cables, silent_after_the_first_hop(traces));
  } else {
    lay_out(map.cables, traces);
  }
  tables_.emplace(endpoints, map, graph_, readings);
}

/// A single key that has moved may have been rerouted.
void Fabric::compare_repeated(const std::vector<TraceRecord>& traces) {
  std::unordered_map<KeyedPath, const TraceRecord*, PathHash> first_traces;
  int moved = 0;
  for (const TraceRecord& trace : traces) {
    const auto [first, is_new] = first_traces.try_emplace(trace.path(), &trace);
    if (is_new) continue;
    ++repeated_traces_;
    if (answers_differ(*first->second, trace)) ++moved;
  }
  is_adaptive_ = moved > 1;
}

void Fabric::lay_out(const std::vector<CableRecord>& cables,
                     const std::vector<TraceRecord>& traces) {
  bool answered = false;
  for (const TraceRecord& trace : traces) {
    const Strings hops = hops_of(trace);
    for (std::size_t hop = 0; hop < hops.size(); ++hop) {
      answered = answered || (hops[hop] != silent_hop && (hop > 0 || !is_whole()));
      traces_fit_cables_ = traces_fit_cables_ || graph_.owners.contains(hops[hop]);
    }
  }
  if (answered && !traces_fit_cables_) graph_ = traced_graph(*endpoints_, traces, cables);

  ranks_on_.resize(graph_.names.size());
  leaving_.resize(graph_.names.size());
  entering_.resize(graph_.names.size());
  for (Rank rank = 0; rank < size(); ++rank) ranks_on_[switch_of(rank)].push_back(rank);
  for (int link = 0; link < std::ssize(links()); ++link) {
    leaving_[links()[link].from].push_back(link);
    entering_[links()[link].to].push_back(link);
  }
  has_two_tiers_ = !links().empty() && std::ranges::none_of(links(), [&](const SwitchLink& link) {
    return ranks_on(link.from).empty() && ranks_on(link.to).empty();
  });
  follow_traces(traces);
}

bool Fabric::add_traces(const std::vector<TraceRecord>& traces) {
  const auto is_repeated = [&](const TraceRecord& each) { return traces_.contains(each.path()); };
  if (!traces_fit_cables_ || is_adaptive_ || std::ranges::any_of(traces, is_repeated)) return false;
  follow_traces(traces);
  return true;
}

void Fabric::follow_traces(const std::vector<TraceRecord>& traces) {
  for (const TraceRecord& trace : traces) {
    const Strings hops = hops_of(trace);
    Route route = follow(trace.path(), hops);
    route.is_traced = true;
    route.counted_hops = trace.complete ? static_cast<int>(hops.size()) : 0;
    traces_.try_emplace(trace.path(), std::move(route));
  }
  routes_.clear();
}

std::size_t Fabric::PathHash::operator()(const KeyedPath& path) const {
  return seed_of({path.from, path.to, path.key.src_port, path.key.dst_port});
}

const Route& Fabric::route(const KeyedPath& path) const {
  const Route*& found = routes_[path];
  if (found != nullptr) return *found;
  if (const auto traced = traces_.find(path); traced != traces_.end())
    return *(found = &traced->second);
  return *(found = &untraced_route(path));
}

const Route& Fabric::untraced_route(const KeyedPath& path) const {
  const int from = switch_of(path.from);
  const int to = switch_of(path.to);
  const auto [standing, by_tables] = tables().find(from, path.to);
  const auto [entry, is_new] = untraced_.try_emplace({from, to, standing, by_tables});
  Route& route = entry->second;
  if (!is_new) return route;
  switch (standing) {
    case TableStanding::exact:
      route.switches = {from};
      for (const int link : by_tables) cross(link, route);
      break;
    // Even the only shortest way may not be the one that was taken.
    case TableStanding::rerouted:
    case TableStanding::adaptive: route = {{from, to}, {}, {{from, to}}}; break;
    case TableStanding::unconfirmed:
    case TableStanding::none:
      route = follow(path, {});
      route.unconfirmed_links = by_tables;
      break;
  }
  route.tables = standing;
  return route;
}

Route Fabric::follow(const KeyedPath& path, const Strings& hops) const {
  Route route{{switch_of(path.from)}, {}, {}};
  route.has_silence = std::ranges::count(hops, silent_hop) > 0;
  bool previous_is_known = true;
  for (std::size_t hop = 1; hop < hops.size(); ++hop) {
    const std::string& address = hops[hop];
    const auto owner = graph_.owners.find(address);
    if (owner == graph_.owners.end()) {
      previous_is_known = false;
      continue;
    }
    std::vector<int> fitting;
    for (const int link : entering_[owner->second]) {
      if (links()[link].to_address == address &&
          (previous_is_known ? links()[link].from == route.switches.back() : is_whole()))
        fitting.push_back(link);
    }
    if (fitting.size() == 1) {
      go_to(links()[fitting[0]].from, route);
      cross(fitting[0], route);
    }
    go_to(owner->second, route);
    previous_is_known = true;
  }
  go_to(switch_of(path.to), route);
  return route;
}

void Fabric::cross(int link, Route& route) const {
  route.links.push_back(link);
  route.switches.push_back(links()[link].to);
}

/// Where the plan leaves only one way, the route is known without a trace.
void Fabric::go_to(int target, Route& route) const {
  if (route.switches.back() == target) return;
  for (const auto& choices : links_in({route.switches.back(), target})) {
    if (choices.size() > 1 || !links()[choices[0]].is_one_cable()) continue;
    if (const int from = links()[choices[0]].from; from != route.switches.back()) {
      route.stretches.push_back({route.switches.back(), from});
      route.switches.push_back(from);
    }
    cross(choices[0], route);
  }
  if (route.switches.back() == target) return;
  route.stretches.push_back({route.switches.back(), target});
  route.switches.push_back(target);
}

const std::vector<std::vector<int>>& Fabric::links_in(const RouteGap& stretch) const {
  const auto [entry, is_new] = ways_.try_emplace({stretch.from, stretch.to});
  if (!is_new || !is_whole()) return entry->second;
  // A breadth-first search back from the far end, and then a walk down its distances.
  std::vector<int> distances(graph_.names.size(), -1);
  distances[stretch.to] = 0;
  std::vector<int> queue{stretch.to};
  for (std::size_t next = 0; next < queue.size() && distances[stretch.from] < 0; ++next) {
    for (const int link : entering_[queue[next]]) {
      const int from = links()[link].from;
      if (distances[from] >= 0) continue;
      distances[from] = distances[queue[next]] + 1;
      queue.push_back(from);
    }
  }
  std::set<int> reached{stretch.from};
  for (int left = distances[stretch.from]; left > 0; --left) {
    auto& choices = entry->second.emplace_back();
    for (const int at : std::exchange(reached, {})) {
      for (const int link : leaving_[at]) {
        if (distances[links()[link].to] != left - 1) continue;
        choices.push_back(link);
        reached.insert(links()[link].to);
      }
    }
  }
  return entry->second;
}

CandidateLinks Fabric::candidate_links(const KeyedPath& path) const {
  const Route& way = route(path);
  CandidateLinks load{way.links};
  const auto add = [&](const std::vector<int>& more) {
    std::ranges::copy(more, std::back_inserter(load.links));
  };
  // After the links come the unseen ways out of and into each switch.
  const int unseen = static_cast<int>(links().size());
  for (const RouteGap& stretch : way.stretches) {
    if (!links_in(stretch).empty()) {
      std::ranges::for_each(links_in(stretch), add);
    } else if (has_two_tiers_ && is_known(stretch.from) && is_known(stretch.to)) {
      add({unseen + 2 * stretch.from, unseen + 2 * stretch.to + 1});
      add(leaving_[stretch.from]);
      add(entering_[stretch.to]);
    } else {
      load.is_unbounded = true;
    }
  }
  return load;
}

std::string Fabric::describe(const Route& route) const {
  Strings names;
  for (const int at : route.switches) {
    if (is_known(at)) names.push_back(switch_name(at));
    if (!names.empty() && std::ranges::count(route.stretches, at, &RouteGap::from) > 0)
      names.emplace_back("?");
  }
  return join(names, " > ");
}

}  // namespace fabricmark
