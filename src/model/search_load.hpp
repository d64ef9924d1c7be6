#pragma once

#include <optional>

#include "base/clock.hpp"

namespace fabricmark {

/// What a search has put in place of its workload's own load.
struct SearchLoad {
  /// The rate of each flow.
  std::optional<double> gbps{};
  /// These are 0 in a search for a rate.
  Nanos burst_on{};
  Nanos burst_off{};
};

}  // namespace fabricmark
