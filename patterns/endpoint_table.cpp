#include "patterns/endpoint_table.hpp"

#include <algorithm>
#include <map>

#include "base/ip_address.hpp"

namespace fabricmark {

std::pair<std::string, std::string> split_endpoint(const std::string& name) {
  const auto colon = name.find(':');
  if (colon == std::string::npos || parse_address(name)) return {name, ""};
  return {name.substr(0, colon), name.substr(colon)};
}

EndpointTable::EndpointTable(std::vector<EndpointInfo> infos, const Strings& host_order,
                             HostNames names)
    : infos_(std::move(infos)), names_(std::move(names)) {
  const bool one_host = std::all_of(infos_.begin(), infos_.end(), [&](const EndpointInfo& info) {
    return info.host == infos_[0].host;
  });
  std::map<std::string, int> numbers;
  const auto number_of = [&](const std::string& host) {
    return numbers.emplace(host, static_cast<int>(numbers.size())).first->second;
  };
  for (const auto& host : host_order) number_of(host);
  for (Rank rank = 0; rank < size(); ++rank) {
    const int host = one_host ? rank : number_of(info(rank).host);
    host_of_.push_back(host);
    rail_of_.push_back(one_host ? 0 : info(rank).rail);
    if (host >= host_count()) ranks_by_host_.resize(host + 1);
    if (ranks_by_host_[host].empty()) names_.add(info(rank).host);
    ranks_by_host_[host].push_back(rank);
  }
}

void EndpointTable::excuse(const Strings& absent) {
  for (const auto& part : absent) {
    const auto [host, device] = split_endpoint(part);
    if (names_.find(host).empty()) names_.add(host);
    excused_.insert(names_.own_name(host) + device);
  }
}

bool EndpointTable::is_excused(const std::string& name) const {
  if (excused_.empty()) return false;
  const auto [host, device] = split_endpoint(name);
  const auto own_name = names_.own_name(host);
  return excused_.contains(own_name) || excused_.contains(own_name + device);
}

}  // namespace fabricmark
