#include "discovery/subnet_readers.hpp"

#include <algorithm>

namespace fabricmark {

bool share_a_switch(const FabricMap& one, const FabricMap& other) {
  std::set<std::string> ids;
  for (const SwitchRecord& each : one.switches) ids.insert(each.id);
  return std::ranges::any_of(other.switches,
                             [&](const SwitchRecord& each) { return ids.contains(each.id); });
}

bool SubnetReaders::is_on_known_subnet(Rank rank) const {
  return known_guids_.contains(endpoints_[rank].guid);
}

std::vector<Rank> SubnetReaders::candidates() const {
  std::set<std::int32_t> rails;
  std::vector<Rank> chosen;
  for (const Endpoint& each : endpoints_) {
    if (!each.lid || each.guid.empty() || is_on_known_subnet(each.rank)) continue;
    const auto failed = failed_hosts_.find(each.rail);
    if (failed != failed_hosts_.end() &&
        (failed->second.size() >= most_failures || failed->second.contains(each.host)))
      continue;
    if (rails.insert(each.rail).second) chosen.push_back(each.rank);
  }
  return chosen;
}

void SubnetReaders::take(Rank reader, SubnetDiscovery found) {
  const Endpoint& endpoint = endpoints_[reader];
  if (found.refusal) {
    failed_hosts_[endpoint.rail].insert(endpoint.host);
    refusals_.emplace_back(reader, *found.refusal);
    return;
  }
  known_guids_.insert(endpoint.guid);
  known_guids_.insert(found.port_guids.begin(), found.port_guids.end());
  const auto same = std::ranges::find_if(
      readings_, [&](const Reading& each) { return share_a_switch(each.found.map, found.map); });
  if (same == readings_.end()) {
    readings_.push_back({reader, std::move(found)});
    return;
  }
  // The first reading missed this NIC, since some port did not answer.
  failed_hosts_[endpoint.rail].insert(endpoint.host);
  if (found.port_guids.size() > same->found.port_guids.size()) *same = {reader, std::move(found)};
}

std::vector<std::pair<Rank, SubnetRefusal>> SubnetReaders::refusals() const {
  auto left = refusals_;
  std::erase_if(left, [&](const auto& each) { return is_on_known_subnet(each.first); });
  return left;
}

}  // namespace fabricmark
