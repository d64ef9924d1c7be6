#include "retest/switch_distances.hpp"

#include <set>

namespace fabricmark {

SwitchDistances::SwitchDistances(const Fabric& fabric,
                                 const std::vector<std::pair<int, int>>& cables)
    : neighbours_(fabric.switch_count()) {
  std::set<std::pair<int, int>> joined(cables.begin(), cables.end());
  for (const SwitchLink& link : fabric.links()) joined.emplace(link.from, link.to);
  for (const auto& [one, other] : joined) {
    neighbours_[one].push_back(other);
    neighbours_[other].push_back(one);
  }
}

const std::vector<int>& SwitchDistances::from(int origin) {
  const auto [entry, is_new] = known_.try_emplace(origin, neighbours_.size(), unconnected);
  std::vector<int>& distances = entry->second;
  if (!is_new) return distances;
  distances[origin] = 0;
  std::vector<int> reached{origin};
  for (std::size_t next = 0; next < reached.size(); ++next) {
    const int at = reached[next];
    for (const int neighbour : neighbours_[at]) {
      if (distances[neighbour] != unconnected) continue;
      distances[neighbour] = distances[at] + 1;
      reached.push_back(neighbour);
    }
  }
  return distances;
}

}  // namespace fabricmark
