#pragma once

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <vector>

#include "base/arithmetic.hpp"

namespace fabricmark {

/// A lane's packets at its receiver.
struct LaneArrivals {
  std::int64_t heard = 0;
  /// Its sender tells this after the drain.
  std::int64_t sent = 0;

  std::int64_t lost() const { return std::max<std::int64_t>(0, sent - heard); }
};

/// Divides a port's drops among its lanes. A full queue drops whatever comes, so each lane gets a
/// share by what it delivered, and not by what it lost on the way. None gets more than it lost.
inline std::vector<std::int64_t> share_drops(std::int64_t drops,
                                             const std::vector<LaneArrivals>& lanes) {
  // A lane that delivered nothing gets only what the others cannot account for.
  const auto weight = [&](std::size_t lane) { return WideCount{lanes[lane].heard} * 65536 + 1; };
  std::vector<std::size_t> order(lanes.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, [&](std::size_t one, std::size_t other) {
    return lanes[one].lost() * weight(other) < lanes[other].lost() * weight(one);
  });
  WideCount weights = 0;
  for (const std::size_t lane : order) weights += weight(lane);
  std::vector<std::int64_t> shares(lanes.size());
  for (const std::size_t lane : order) {
    shares[lane] =
        std::min(lanes[lane].lost(),
                 static_cast<std::int64_t>((drops * weight(lane) + weights / 2) / weights));
    drops -= shares[lane];
    weights -= weight(lane);
  }
  return shares;
}

}  // namespace fabricmark
