#pragma once

#include <map>
#include <vector>

#include "fabric/fabric.hpp"

namespace fabricmark {

/// How many cables lie between two switches.
class SwitchDistances {
 public:
  static constexpr int unconnected = INT32_MAX;

  /// `cables` join switches beside the fabric's own links, as one that was missing from it does.
  SwitchDistances(const Fabric& fabric, const std::vector<std::pair<int, int>>& cables);

  /// The result is indexed by switch.
  const std::vector<int>& from(int origin);

 private:
  std::vector<std::vector<int>> neighbours_;
  std::map<int, std::vector<int>> known_;
};

}  // namespace fabricmark
