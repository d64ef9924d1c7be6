#include "discovery/traces.hpp"

#include <algorithm>
#include <set>

#include "base/random.hpp"
#include "fabric/graph.hpp"

namespace fabricmark {
namespace {

Strings leaves_by_rank(const FabricMap& map, const std::vector<Endpoint>& endpoints) {
  Strings leaves;
  leaves.reserve(endpoints.size());
  for (const auto* row : rows_by_rank(map, endpoints))
    leaves.push_back(row != nullptr ? row->switch_name : "");
  return leaves;
}

/// The NICs that can trace, for each rail, with those of a planned leaf side by side.
std::vector<std::vector<Rank>> traceable_rails(const std::vector<Endpoint>& endpoints,
                                               const Strings& subnets, const Strings& planned) {
  std::map<std::int32_t, std::vector<Rank>> by_rail;
  for (Rank rank = 0; rank < std::ssize(subnets); ++rank) {
    if (!subnets[rank].empty()) by_rail[endpoints[rank].rail].push_back(rank);
  }
  std::vector<std::vector<Rank>> rails;
  for (auto& [rail, ranks] : by_rail) {
    std::ranges::stable_sort(ranks, [&](Rank a, Rank b) { return planned[a] < planned[b]; });
    rails.push_back(std::move(ranks));
  }
  return rails;
}

/// The plan's trunks by the address of their far end. One that several share, as a loopback address
/// is, has null.
std::map<std::string, const CableRecord*> trunks_by_address(const FabricMap& plan) {
  std::map<std::string, const CableRecord*> trunks;
  for (const CableRecord& cable : plan.cables) {
    if (cable.to_address.empty()) continue;
    const auto [entry, is_new] = trunks.emplace(cable.to_address, &cable);
    if (!is_new) entry->second = nullptr;
  }
  return trunks;
}

/// For each rank, the planned switches at which its traces began or ended.
std::map<Rank, std::set<std::string>> ends_of_traces(const DiscoveryTraces& traces,
                                                     const FabricMap& plan) {
  const auto trunks = trunks_by_address(plan);
  const auto trunk_at = [&](const std::string& address) {
    const auto entry = trunks.find(address);
    return entry != trunks.end() ? entry->second : nullptr;
  };
  std::map<Rank, std::set<std::string>> ends;
  for (const TraceRecord& trace : traces.records) {
    const Strings hops = hops_of(trace);
    if (hops.size() < 2) continue;
    if (const auto* first = trunk_at(hops[1])) ends[trace.src].insert(first->from);
    if (const auto* last = trunk_at(hops.back()); last != nullptr && trace.complete)
      ends[trace.dst].insert(last->to);
  }
  return ends;
}

}  // namespace

std::vector<const NicPortRecord*> rows_by_rank(const FabricMap& map,
                                               const std::vector<Endpoint>& endpoints) {
  // A row has only the first rank of its NIC, and another may have the NIC by its other name.
  std::map<std::string, const NicPortRecord*> by_name;
  for (const NicPortRecord& row : map.nics) {
    if (!row.rank) continue;
    const Endpoint& first = endpoints.at(*row.rank);
    by_name[first.name()] = &row;
    for (const auto* other : {&first.interface, &first.rdma_device})
      by_name.emplace(first.host + ":" + *other, &row);
  }
  std::vector<const NicPortRecord*> rows;
  rows.reserve(endpoints.size());
  for (const Endpoint& each : endpoints) rows.push_back(by_name[each.name()]);
  return rows;
}

std::vector<KeyedPath> choose_traces(const std::vector<Endpoint>& endpoints, const Strings& subnets,
                                     const FabricMap& found, const FabricMap& plan) {
  const Strings heard = leaves_by_rank(found, endpoints);
  std::vector<KeyedPath> paths;
  const auto add = [&](Rank from, Rank to, int label) {
    const bool may_cross_a_router = subnets[from] != subnets[to] &&
                                    endpoints[from].host != endpoints[to].host &&
                                    (heard[from].empty() || heard[from] != heard[to]);
    if (may_cross_a_router) paths.push_back({from, to, {roce_port_base + label, roce_port}});
    return may_cross_a_router;
  };
  for (const auto& ranks : traceable_rails(endpoints, subnets, leaves_by_rank(plan, endpoints))) {
    for (std::size_t place = 0; place < ranks.size(); ++place) {
      const Rank from = ranks[place];
      add(from, ranks[(place + 1) % ranks.size()], 1);
      Random random(seed_of({from}));
      for (int draw = 0, added = 0; draw < 4 * traces_per_nic && added < traces_per_nic; ++draw)
        added += add(from, ranks[random.below(ranks.size())], 2 + draw) ? 1 : 0;
    }
  }
  return paths;
}

std::vector<KeyedPath> choose_repeats(const std::vector<KeyedPath>& paths) {
  constexpr std::size_t repeats = 16;
  std::vector<KeyedPath> chosen;
  for (std::size_t place = 0; place < paths.size(); place += paths.size() / repeats + 1)
    chosen.push_back(paths[place]);
  return chosen;
}

void locate_by_addresses(const std::vector<Endpoint>& endpoints, const DiscoveryTraces& traces,
                         const FabricMap& plan, FabricMap& found) {
  const Strings planned = leaves_by_rank(plan, endpoints);
  const Strings heard = leaves_by_rank(found, endpoints);
  const auto ends = ends_of_traces(traces, plan);
  std::set<std::string> leaves;
  for (const NicPortRecord& each : plan.nics) leaves.insert(each.switch_name);
  std::set<std::pair<std::string, std::string>> joined;
  for (const CableRecord& cable : plan.cables) joined.emplace(cable.from, cable.to);
  // LLDP may have another name than the plan for the same switch.
  StringMap found_names;
  for (const auto& [rank, switches] : ends) {
    if (switches.size() == 1 && !heard[rank].empty()) found_names[*switches.begin()] = heard[rank];
  }
  std::set<std::string> known;
  for (const SwitchRecord& each : found.switches) known.insert(each.name);
  for (const auto& [rank, switches] : ends) {
    const std::string& leaf = *switches.begin();
    // A leaf that only bridges leaves the routing to its peer, or to the switch above it.
    if (!heard[rank].empty() || switches.size() > 1 || !leaves.contains(leaf) ||
        joined.contains({planned[rank], leaf}))
      continue;
    const std::string& name = found_names.try_emplace(leaf, leaf).first->second;
    if (known.insert(name).second) found.switches.push_back({name});
    const Endpoint& each = endpoints[rank];
    found.nics.push_back({.host = each.host,
                          .device = each.device,
                          .switch_name = name,
                          .id = each.mac,
                          .rank = rank});
  }
}

bool addresses_miss_plan(const DiscoveryTraces& traces, const FabricMap& plan) {
  const auto trunks = trunks_by_address(plan);
  bool answered = false;
  for (const TraceRecord& trace : traces.records) {
    const Strings hops = hops_of(trace);
    for (std::size_t hop = 1; hop < hops.size(); ++hop) {
      if (trunks.contains(hops[hop])) return false;
      answered = answered || hops[hop] != silent_hop;
    }
  }
  return answered && !trunks.empty();
}

/// Two routers between two NICs prove that they are on two leaves. Fewer prove nothing, since
/// leaves may bridge. So nearness only bears a plan out, and only where other NICs are far apart.
std::vector<LeafSharing> find_leaf_sharing(const std::vector<Endpoint>& endpoints,
                                           const DiscoveryTraces& traces, const FabricMap& plan) {
  const Strings planned = leaves_by_rank(plan, endpoints);
  std::map<std::pair<Rank, Rank>, bool> is_near;
  for (const TraceRecord& trace : traces.records) {
    if (trace.complete) is_near[std::minmax(trace.src, trace.dst)] |= hops_of(trace).size() < 2;
  }
  if (std::ranges::all_of(is_near, [](const auto& each) { return each.second; })) return {};
  for (const auto& ranks : traceable_rails(endpoints, traces.subnets, planned)) {
    std::map<std::string, Rank> last_in_subnet;
    for (const Rank rank : ranks) {
      Rank& last = last_in_subnet.try_emplace(traces.subnets[rank], rank).first->second;
      if (last != rank) is_near[std::minmax(last, rank)] = true;
      last = rank;
    }
  }
  std::erase_if(is_near, [&](const auto& each) {
    return planned[each.first.first].empty() || planned[each.first.second].empty();
  });

  // The traces cannot tell these leaves from each other.
  std::set<std::string> merged;
  for (const auto& [pair, near] : is_near) {
    if (near && planned[pair.first] != planned[pair.second])
      merged.insert({planned[pair.first], planned[pair.second]});
  }
  std::vector<LeafSharing> sharing;
  for (const auto& [pair, near] : is_near) {
    const auto [first, other] = pair;
    const bool contradicts = !near && planned[first] == planned[other];
    if (contradicts || !(merged.contains(planned[first]) || merged.contains(planned[other])))
      sharing.push_back({first, other, near});
  }
  return sharing;
}

}  // namespace fabricmark
