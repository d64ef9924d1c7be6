#include "blame/retest_window.hpp"

#include <algorithm>

namespace fabricmark {
namespace {

/// Every flow between switches uses the first, and one with an unbounded load also the second.
constexpr int any_link = INT32_MAX;
constexpr int unknown_links = INT32_MAX - 1;

}  // namespace

bool RetestWindow::is_free(Rank rank) const {
  return !busy_nics_[rank] && !(evidence_.assessments().hosts_limit_nics &&
                                used_.contains(-1 - evidence_.fabric().host_of(rank)));
}

bool RetestWindow::add(const Retest& retest, bool alone) {
  const Fabric& fabric = evidence_.fabric();
  const KeyedPath& path = retest.path;
  if (!is_free(path.from) || !is_free(path.to)) return false;
  const std::vector<int>& known = fabric.route(path).links;
  if (std::ranges::any_of(known, [&](int link) { return uses(link); })) return false;

  CandidateLinks load = fabric.candidate_links(path);
  if (alone) {
    // A full queue on the way back would delay its acknowledgements.
    const CandidateLinks back = fabric.candidate_links(evidence_.reversed(path));
    std::ranges::copy(back.links, std::back_inserter(load.links));
    load.is_unbounded = load.is_unbounded || back.is_unbounded;
  }
  const auto is_taken = [&](int each) {
    const auto entry = used_.find(each);
    return entry != used_.end() && (alone || entry->second);
  };
  const bool leaves_switch = !load.is_empty();
  if (leaves_switch && (is_taken(unknown_links) || (load.is_unbounded && is_taken(any_link))))
    return false;
  std::vector<int>& needed = load.links;
  needed.insert(needed.end(), {-1 - fabric.host_of(path.from), -1 - fabric.host_of(path.to)});
  if (std::ranges::any_of(needed, is_taken)) return false;
  if (leaves_switch) needed.push_back(any_link);
  if (load.is_unbounded) needed.push_back(unknown_links);
  for (const int each : needed) used_[each] = used_[each] || alone;
  busy_nics_[path.from] = busy_nics_[path.to] = true;
  retests_.push_back(retest);
  return true;
}

}  // namespace fabricmark
