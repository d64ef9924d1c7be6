#include "replay/endpoint_row_map.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

namespace fabricmark {

bool EndpointRowMap::holds_ranks(std::string_view column) {
  static const std::set<std::string_view> names{"rank", "ranks",       "src",      "dst",
                                                "peer", "transmitter", "receiver", "group"};
  return names.contains(column) || column.ends_with("_rank");
}

EndpointRowMap::EndpointRowMap(const std::vector<Endpoint>& launched,
                               std::vector<Endpoint>& stored) {
  const auto key_of = [](const Endpoint& each) {
    return std::tuple(each.host, each.device, each.rail, each.link_gbps, each.pcie_gbps, each.mtu,
                      each.interface_mtu);
  };
  std::map<decltype(key_of(Endpoint())), std::set<Rank>> rows_by_nic;
  for (const Endpoint& each : stored) rows_by_nic[key_of(each)].insert(each.rank);
  for (const Endpoint& each : launched) {
    const auto& rows = rows_by_nic[key_of(each)];
    const auto found = rows.upper_bound(rows_.empty() ? -1 : rows_.back());
    rows_.push_back(found != rows.end() ? *found : static_cast<Rank>(stored.size()));
    if (found == rows.end()) stored.emplace_back(each).rank = rows_.back();
  }
  if (rows_.size() == stored.size()) rows_.clear();
}

std::vector<KeyedPath> EndpointRowMap::with_ranks(std::vector<KeyedPath> paths) const {
  if (is_identity()) return paths;
  for (KeyedPath& path : paths) {
    for (Rank* end : {&path.from, &path.to})
      *end = static_cast<Rank>(std::ranges::lower_bound(rows_, *end) - rows_.begin());
  }
  return paths;
}

std::vector<int> EndpointRowMap::by_rank(const std::vector<int>& by_row) const {
  if (is_identity() || by_row.empty()) return by_row;
  std::vector<int> values(rows_.size());
  std::ranges::transform(rows_, values.begin(), [&](Rank row) { return by_row[row]; });
  return values;
}

}  // namespace fabricmark
