#pragma once

#include "model/case.hpp"
#include "placement/core_plan.hpp"
#include "placement/unable_ranks.hpp"

namespace fabricmark {

/// Marks the cells of a sweep that some rank's NIC or cores cannot run as skipped. Throws an
/// AgreedError if that leaves a test with none. Every rank must call it. Returns what find_unable
/// does.
std::vector<UnableRank> skip_unsupported(Messenger& messenger, const Placement& placement,
                                         CorePlan& cores, Scenario& scenario);

}  // namespace fabricmark
