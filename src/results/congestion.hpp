#pragma once

#include "model/settings_fwd.hpp"
#include "results/tally.hpp"

namespace fabricmark {

/// A victim's figures: latencies in microseconds, or else its flows' rates in Gb/s, of which p99 is
/// the rate that 99% of them reach. A job has only its completion time, in microseconds.
struct VictimFigures {
  bool timed{};
  std::optional<double> mean;
  std::optional<double> p99;
  std::optional<double> completion{};
  bool is_lower_bound{};
};

VictimFigures victim_figures(const WorkloadTally& workload, bool lockstep);

/// Says whether the congestors were jobs that left the victim alone for a part of its time.
bool outlasted_its_congestors(const CaseTally& tally, const Case& asked,
                              const WorkloadTally& victim);

/// This names the one row that a job has.
inline constexpr const char* completion_figure = "completion";

/// GPCNeT's congestion impact: loaded over alone for a latency, and the inverse for a rate.
std::vector<ImpactRecord> impacts_on(const WorkloadRecord& victim, const VictimFigures& alone,
                                     const VictimFigures& loaded);

}  // namespace fabricmark
