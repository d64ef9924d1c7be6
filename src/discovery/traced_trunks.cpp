// The switches and trunks that traces have shown, as rows of a map.

#include <algorithm>
#include <cstdlib>
#include <set>

#include "base/ip_address.hpp"
#include "discovery/traces.hpp"
#include "fabric/fabric.hpp"

namespace fabricmark {
namespace {

/// The two ends of a /31 or a /30 have neighbouring addresses in one block of four.
bool are_ends_of_one_link(const std::string& one, const std::string& other) {
  const auto first = parse_address(one);
  const auto last = parse_address(other);
  return first && last &&
         std::equal(first->bytes.begin(), first->bytes.end() - 1, last->bytes.begin()) &&
         first->bytes.back() / 4 == last->bytes.back() / 4 &&
         std::abs(first->bytes.back() - last->bytes.back()) == 1;
}

/// Pairs the addresses that answered on the two sides of the cables between two switches. Of those
/// that cannot be paired, only one side's are kept, so that no cable counts twice.
std::vector<std::pair<std::string, std::string>> pair_cable_ends(Strings near, Strings far) {
  std::ranges::sort(near, natural_less);
  std::ranges::sort(far, natural_less);
  std::vector<std::pair<std::string, std::string>> cables;
  Strings single;
  for (const auto& address : near) {
    const auto other = std::ranges::find_if(
        far, [&](const std::string& each) { return are_ends_of_one_link(address, each); });
    if (other == far.end()) {
      single.push_back(address);
      continue;
    }
    cables.emplace_back(address, *other);
    far.erase(other);
  }
  if (single.size() == 1 && far.size() == 1) {
    cables.emplace_back(single[0], far[0]);
  } else if (single.size() > far.size()) {
    for (const auto& address : single) cables.emplace_back(address, "");
  } else {
    for (const auto& address : far) cables.emplace_back("", address);
  }
  return cables;
}

/// Returns each switch's name. Between two leaves, the traces of each direction see a spine as a
/// switch of their own. The two are one if they are at the same end of a leaf's /31.
Strings names_after_merging(const Fabric& fabric) {
  std::map<std::string, std::vector<const SwitchLink*>> by_address;
  for (const SwitchLink& link : fabric.links()) by_address[link.to_address].push_back(&link);
  Strings names;
  names.reserve(fabric.switch_count());
  for (int number = 0; number < fabric.switch_count(); ++number)
    names.push_back(fabric.switch_name(number));
  for (const auto& [address, links] : by_address) {
    IpAddress partner = parse_address(address).value_or(IpAddress());
    partner.bytes.back() ^= 1;
    const auto back = by_address.find(partner.text());
    // Several links lead to a loopback address.
    if (links.size() > 1 || back == by_address.end() || back->second.size() > 1) continue;
    const SwitchLink& up = *links[0];
    const SwitchLink& down = *back->second[0];
    if (up.from != down.to || !fabric.ranks_on(up.to).empty() ||
        !fabric.ranks_on(down.from).empty())
      continue;
    const auto [kept, dropped] = std::minmax({names[up.to], names[down.from]}, natural_less);
    if (kept != dropped) std::ranges::replace(names, dropped, kept);
  }
  return names;
}

}  // namespace

void add_traced_fabric(const std::vector<Endpoint>& endpoints, const DiscoveryTraces& traces,
                       FabricMap& map) {
  if (traces.records.empty() || !map.cables.empty()) return;
  const Fabric fabric(endpoints, {}, traces.records);
  std::set<std::string> names;
  for (const SwitchRecord& each : map.switches) names.insert(each.name);
  const Strings merged = names_after_merging(fabric);
  for (const auto& name : merged) {
    if (!name.empty() && names.insert(name).second) map.switches.push_back({name});
  }

  std::set<std::string> listed;
  for (const NicPortRecord& row : map.nics) {
    if (row.rank) listed.insert(endpoints[*row.rank].name());
  }
  for (const Endpoint& each : endpoints) {
    const int leaf = fabric.switch_of(each.rank);
    if (!fabric.is_known(leaf) || !each.switch_name.empty() || !listed.insert(each.name()).second)
      continue;
    map.nics.push_back({.host = each.host,
                        .device = each.device,
                        .switch_name = fabric.switch_name(leaf),
                        .id = each.mac,
                        .address = each.address,
                        .rank = each.rank});
  }

  std::map<std::pair<std::string, std::string>, std::pair<Strings, Strings>> addresses;
  for (const SwitchLink& link : fabric.links()) {
    const std::string& from = merged[link.from];
    const std::string& to = merged[link.to];
    if (from.empty() || to.empty() || from == to) continue;
    auto& [near, far] = addresses[{std::min(from, to), std::max(from, to)}];
    (from < to ? far : near).push_back(link.to_address);
  }
  for (const auto& [switches, sides] : addresses) {
    const auto& [one, other] = switches;
    for (const auto& [near, far] : pair_cable_ends(sides.first, sides.second)) {
      map.cables.emplace_back(CableRecord{one, "", near, other, "", far}).traced = true;
      map.cables.emplace_back(CableRecord{other, "", far, one, "", near}).traced = true;
    }
  }
}

}  // namespace fabricmark
