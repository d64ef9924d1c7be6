#pragma once

#include "model/summaries.hpp"
#include "results/flow_totals.hpp"

namespace fabricmark {

/// The figures of the flows that have a rate.
struct FlowRates {
  Spread gbps;
  /// This is Jain's index.
  std::optional<double> fairness;
};

/// The median is exact, though at most `most_held` rates are in memory at a time.
FlowRates rates_of(const FlowTotals& flows, std::size_t most_held = 1 << 20);

}  // namespace fabricmark
