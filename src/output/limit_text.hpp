#pragma once

#include "verdict/limits.hpp"

namespace fabricmark {

/// Makes a limit's row of `verdicts/criteria`, with the rule and the detail in words.
CriterionRecord describe_limit(const LimitOutcome& limit);

}  // namespace fabricmark
