#include "patterns/selection.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include <cmath>
#include <numeric>
#include "base/error.hpp"
#include "base/random.hpp"
#include "base/ranges.hpp"

namespace fabricmark {
namespace {

using RanksByHost = std::map<std::string, Ranks>;

const Ranks& ranks_on(const EndpointTable& table, const RanksByHost& hosts,
                      const std::string& host) {
  if (const auto found = hosts.find(table.names().own_name(host)); found != hosts.end())
    return found->second;
  if (const Strings& fitting = table.names().find(host); fitting.size() > 1) {
    throw InputError(
        fmt::format("\"{}\" may be {} or {}; write the whole name", host, fitting[0], fitting[1]));
  }
  Strings known;
  for (const auto& [name, ranks] : hosts) {
    if (name != "*") known.push_back(name);
  }
  throw InputError(fmt::format("no rank runs on host \"{}\"; {}", host, suggest(host, known)));
}

Ranks select_by_name(const EndpointTable& table, const RanksByHost& hosts,
                     const std::string& name) {
  const auto [host, suffix] = split_endpoint(name);
  const Ranks& on_host = ranks_on(table, hosts, host);
  if (suffix.empty()) return on_host;
  const auto device = suffix.substr(1);
  Ranks ranks;
  std::set<std::string> known;
  for (const Rank rank : on_host) {
    const EndpointInfo& info = table.info(rank);
    if (info.device == device || (!device.empty() && info.alias == device)) ranks.push_back(rank);
    known.insert(info.device);
  }
  if (ranks.empty()) {
    throw InputError(fmt::format("no rank on {} has device \"{}\"; {}", host, device,
                                 suggest(device, {known.begin(), known.end()})));
  }
  return ranks;
}

Ranks select_by_number(const EndpointTable& table, const std::string& range) {
  Ranks ranks = expand_numbers(range);
  if (ranks.back() >= table.size()) {
    throw InputError(
        fmt::format("there is no rank {}; choose from 0 to {}", ranks.back(), table.size() - 1));
  }
  return ranks;
}

}  // namespace

Selector::Selector(const EndpointTable& table) : table_(table) {
  for (Rank rank = 0; rank < table.size(); ++rank) {
    hosts_["*"].push_back(rank);
    hosts_[table.info(rank).host].push_back(rank);
  }
}

Ranks Selector::select(const Strings& items) const {
  std::set<Rank> chosen;
  for (const auto& item : items) {
    for (const auto& name : expand_names(item)) {
      if (table_.is_excused(name)) continue;
      const bool numeric = name.find_first_not_of("0123456789-") == std::string::npos;
      const auto ranks =
          numeric ? select_by_number(table_, name) : select_by_name(table_, hosts_, name);
      chosen.insert(ranks.begin(), ranks.end());
    }
  }
  return {chosen.begin(), chosen.end()};
}

std::vector<bool> hosts_in_slice(int hosts, const std::optional<HostSlice>& slice,
                                 std::int64_t seed) {
  std::vector<bool> inside(hosts, !slice);
  if (!slice) return inside;
  std::vector<int> order(hosts);
  std::iota(order.begin(), order.end(), 0);
  Random(seed_of({seed})).shuffle(order);
  const auto cut = [hosts](double share) {
    const auto at = static_cast<int>(std::lround(share * hosts));
    return share == 0 || share == 1 || hosts < 4 ? at : std::clamp(at, 2, hosts - 2);
  };
  for (int index = cut(slice->begin); index < cut(slice->end); ++index) inside[order[index]] = true;
  return inside;
}

}  // namespace fabricmark
