#include "blame/retest_window.hpp"

#include <algorithm>

namespace fabricmark {

bool RetestWindow::add(const Retest& retest, bool alone) {
  const Fabric& fabric = evidence_.fabric();
  const KeyedPath& path = retest.path;
  if (busy_nics_[path.from] || busy_nics_[path.to]) return false;
  const std::vector<int>& known = fabric.route(path).links;
  if (std::ranges::any_of(known, [&](int link) { return used_.contains(link); })) return false;

  std::vector<int> needed = fabric.may_load(path);
  needed.insert(needed.end(), {-1 - fabric.host_of(path.from), -1 - fabric.host_of(path.to)});
  // A full queue on the way back would delay its acknowledgements.
  if (alone)
    std::ranges::copy(fabric.may_load(evidence_.reversed(path)), std::back_inserter(needed));
  if (std::ranges::any_of(needed, [&](int each) {
        const auto entry = used_.find(each);
        return entry != used_.end() && (alone || entry->second);
      }))
    return false;
  for (const int each : needed) used_[each] = alone;
  busy_nics_[path.from] = busy_nics_[path.to] = true;
  retests_.push_back(retest);
  return true;
}

}  // namespace fabricmark
