#pragma once

#include "verdict/limits.hpp"

namespace fabricmark {

/// Makes a limit's row of `verdicts/criteria`, with the rule and the detail in words.
CriterionRecord describe_limit(const LimitOutcome& limit);

/// Gives a stored row's rule, and how the figures compare with it.
std::string describe_criterion(const CriterionRecord& criterion);

}  // namespace fabricmark
