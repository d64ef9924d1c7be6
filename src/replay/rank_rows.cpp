#include "replay/rank_rows.hpp"

#include <map>
#include <set>
#include <tuple>

namespace fabricmark {

bool RankRows::holds_ranks(std::string_view column) {
  static const std::set<std::string_view> names{"rank", "ranks",       "src",      "dst",
                                                "peer", "transmitter", "receiver", "group"};
  return names.contains(column) || column.ends_with("_rank");
}

RankRows::RankRows(const std::vector<Endpoint>& launched, std::vector<Endpoint>& stored) {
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

}  // namespace fabricmark
