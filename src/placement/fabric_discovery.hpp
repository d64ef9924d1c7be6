#pragma once

// The step of the set-up that reads the plan, asks the fabric, and gives each NIC its switch.

#include "fabric/cabling/cabling_check.hpp"
#include "placement/placement.hpp"

namespace fabricmark {

/// Every rank calls it together. The paths count only on rank 0, which alone gets their traces.
using PathTracer = std::function<std::vector<TraceRecord>(const std::vector<KeyedPath>&)>;

/// Fills in `fabric`, `reads_subnet` and the switches of the endpoints and the table, and adds the
/// notes. The plan is the scenario's topology, unless the placement has a retest's already, or
/// there are `plan_files`, which are only checked. Every rank must call it, and only rank 0 gets
/// the check.
CablingCheck map_fabric(Messenger& messenger, const Scenario& scenario, const Strings& plan_files,
                        const PathTracer& trace, Placement& placement);

}  // namespace fabricmark
