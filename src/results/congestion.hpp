#pragma once

#include "results/tally.hpp"

namespace fabricmark {

/// A victim's figures: latencies in microseconds, or else its flows' rates in Gb/s, of which p99 is
/// the rate that 99% of them reach.
struct VictimFigures {
  bool timed{};
  std::optional<double> mean;
  std::optional<double> p99;
};

VictimFigures victim_figures(const WorkloadTally& workload, bool lockstep);

/// GPCNeT's congestion impact: loaded over alone for a latency, and the inverse for a rate.
std::vector<ImpactRecord> impacts_on(const WorkloadRecord& victim, const VictimFigures& alone,
                                     const VictimFigures& loaded);

}  // namespace fabricmark
