#pragma once

#include "model/case.hpp"
#include "model/run_record.hpp"
#include "scenario/draft.hpp"

namespace fabricmark {

/// Whether a stored run can be judged again with another value of the setting.
bool can_be_rejudged(const Setting& setting);

/// The cases of a stored run, with the limits that `flags` give in place of their own. Throws an
/// InputError for a flag that is no limit, or that applies to no case.
std::vector<Case> stored_cases(const RunHeader& header, const std::vector<FlagValue>& flags);

}  // namespace fabricmark
