#pragma once

#include <vector>

#include "scenario/draft.hpp"
#include "text/json_accessor.hpp"

namespace fabricmark {

/// If `root` is a scenario of doca_perftest, puts what its keys say into `draft`. Returns the
/// members that are left to be read as ours: all of them, for any other scenario.
std::vector<JsonAccessor> read_doca_keys(const JsonAccessor& root, Draft& draft);

}  // namespace fabricmark
