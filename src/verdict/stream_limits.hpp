#pragma once

// The limits that hold for each stream of a workload, or for each side of a NIC.

#include "verdict/limit_check.hpp"

namespace fabricmark {

/// Checks the stated floors of rates.
void check_rate_limits(const CaseTally& tally, const WorkloadTally& workload, const Case& asked,
                       const PathEvidence& evidence, const Conclusions& blame, LimitChecks& checks);

/// Checks the default floors, and the stated limits of each flow's latency, stalls, loss and
/// validation.
void check_flow_limits(const CaseTally& tally, const WorkloadTally& workload, const Case& asked,
                       const PathEvidence& evidence, const Conclusions& blame, LimitChecks& checks);

}  // namespace fabricmark
