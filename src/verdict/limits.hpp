#pragma once

#include "blame/diagnosis.hpp"
#include "model/settings_fwd.hpp"
#include "results/tally.hpp"
#include "verdict/limit_check.hpp"

namespace fabricmark {

/// Holds each workload to its limits, or else to the default floors. A flow that misses a limit
/// only beside others warns.
std::vector<LimitOutcome> check_limits(const CaseTally& tally, const Case& asked,
                                       const RunHeader& header,
                                       const std::vector<ImpactRecord>& impacts,
                                       const Conclusions& blame);

}  // namespace fabricmark
