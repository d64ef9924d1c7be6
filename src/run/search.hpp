#pragma once

#include "model/case.hpp"
#include "window/window_run.hpp"

namespace fabricmark {

/// Runs the trials of a case that searches, and returns the case at the rate that they found. Any
/// other comes back as it is. `windows_run` counts the run's windows. Every rank must call it.
Case search_for_rate(RankSession& session, const Case& current, std::int32_t case_id,
                     std::int32_t& windows_run);

}  // namespace fabricmark
