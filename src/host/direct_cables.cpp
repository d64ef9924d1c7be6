#include "host/direct_cables.hpp"

#include <algorithm>
#include <map>
#include <set>

namespace fabricmark {
namespace {

using HostsBySubnet = std::map<std::string, std::set<std::string>>;

/// Hosts of a ring may forward for each other, which makes none of them a router of a fabric.
bool has_router(const std::vector<NicWiring>& ends) {
  std::set<decltype(IpAddress::bytes)> own;
  for (const NicWiring& end : ends) own.insert(end.address.bytes);
  return std::ranges::any_of(ends, [&](const NicWiring& end) {
    return std::ranges::any_of(
        end.gateways, [&](const IpAddress& gateway) { return !own.contains(gateway.bytes); });
  });
}

/// Leaves with two hosts and a subnet each would leave islands.
bool joins_all_hosts(const HostsBySubnet& subnets) {
  std::map<std::string, std::set<std::string>> neighbours;
  for (const auto& [subnet, hosts] : subnets) {
    for (const auto& host : hosts) neighbours[host].insert(hosts.begin(), hosts.end());
  }
  if (neighbours.size() < 2) return false;
  std::vector<std::string> waiting{neighbours.begin()->first};
  while (!waiting.empty()) {
    const auto reached = neighbours.extract(waiting.back());
    waiting.pop_back();
    if (reached) waiting.insert(waiting.end(), reached.mapped().begin(), reached.mapped().end());
  }
  return neighbours.empty();
}

}  // namespace

std::optional<std::vector<int>> number_direct_cables(const std::vector<NicWiring>& ends) {
  HostsBySubnet subnets;
  for (const NicWiring& end : ends) {
    if (!end.subnet.empty()) subnets[end.subnet].insert(end.host);
  }
  if (std::ranges::any_of(subnets, [](const auto& each) { return each.second.size() > 2; }) ||
      !joins_all_hosts(subnets) || has_router(ends))
    return std::nullopt;

  // Where a host has several NICs in one subnet, its first meets the other host's first.
  std::map<std::pair<std::string, std::string>, int> seen;
  std::map<std::pair<std::string, int>, int> cables;
  std::vector<int> numbers;
  std::map<int, std::vector<int>> rails_at_ends;
  for (const NicWiring& end : ends) {
    const int turn = seen[{end.subnet, end.subnet.empty() ? "" : end.host}]++;
    const int cable =
        cables.try_emplace({end.subnet, turn}, static_cast<int>(cables.size())).first->second;
    numbers.push_back(cable);
    rails_at_ends[cable].push_back(end.rail);
  }
  std::set<int> rails;
  for (const auto& [cable, its] : rails_at_ends) {
    if (its.size() == 2 && (its[0] != its[1] || !rails.insert(its[0]).second)) return numbers;
  }
  return std::nullopt;
}

}  // namespace fabricmark
