#pragma once

#include <map>
#include <optional>
#include <tuple>
#include <vector>

#include "model/flow_records.hpp"
#include "model/settings_fwd.hpp"

namespace fabricmark {

/// Adds up the samples of a running window, for the progress display.
class LiveRate {
 public:
  struct Total {
    double gbps{};
    double mops{};
  };

  explicit LiveRate(const Case& running);

  void add(const std::vector<Sample>& samples);
  /// Returns the rate of all flows since the last call, if any sample has told it.
  std::optional<Total> take();

 private:
  struct Sums {
    double bytes{};
    double ops{};
    double seconds{};
  };

  /// Says for each workload whether its receivers count what its senders do.
  std::vector<bool> is_counted_twice_;
  /// Ranks send samples up to different instants, so each series is divided by its own time.
  std::map<std::tuple<std::int32_t, Rank, Direction>, Sums> series_;
};

}  // namespace fabricmark
