#pragma once

#include "model/case.hpp"
#include "run/core_plan.hpp"

namespace fabricmark {

/// Marks the cells of a sweep that some rank's NIC or cores cannot run as skipped. Throws an
/// AgreedError if that leaves a test with none. Every rank must call it.
void skip_unsupported(Messenger& messenger, const Placement& placement, CorePlan& cores,
                      std::vector<Case>& cases);

}  // namespace fabricmark
