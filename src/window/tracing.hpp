#pragma once

#include <map>
#include <vector>

#include "base/ip_address.hpp"
#include "model/paths.hpp"
#include "model/settings_fwd.hpp"

namespace fabricmark {

struct RankSession;

/// What a rank's traces have taught it.
struct TraceCache {
  /// The number of hops of each route, by the addresses of its two ends.
  std::map<std::pair<decltype(IpAddress::bytes), decltype(IpAddress::bytes)>, int> hop_counts;
  /// Whether any switch has answered; nullopt until one was asked.
  std::optional<bool> answered;
};

/// Returns one record for each wanted path, in their order and without its `window`.
/// Every rank must call it. `wanted` counts only on rank 0, and the result is whole only there.
std::vector<TraceRecord> trace_paths(RankSession& session, const Case& current,
                                     const std::vector<KeyedPath>& wanted);

}  // namespace fabricmark
