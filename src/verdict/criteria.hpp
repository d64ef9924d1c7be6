#pragma once

#include <set>

#include "model/settings_fwd.hpp"
#include "verdict/tally.hpp"

namespace fabricmark {

/// What blame has learnt of single flows, by transmitter and receiver.
struct SecondLook {
  /// A confirmed culprit explains them.
  std::set<std::pair<Rank, Rank>> blamed;
  /// Their ends are fine with others, and they were not retested to the end.
  std::set<std::pair<Rank, Rank>> unsettled;
  /// The best figure of each flow that was run again alone.
  std::map<std::pair<Rank, Rank>, double> alone;
};

/// Holds each workload to its limits, or else to the default floors. A flow that misses a limit
/// only beside others warns. `second_look` is null for a case without blame.
std::vector<CriterionRecord> apply_criteria(const CaseTally& tally, const Case& asked,
                                            const RunHeader& header,
                                            const std::vector<ImpactRecord>& impacts,
                                            const SecondLook* second_look);

}  // namespace fabricmark
