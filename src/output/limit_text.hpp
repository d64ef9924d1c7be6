#pragma once

#include "verdict/limit_check.hpp"

namespace fabricmark {

/// Its row, with the rule and the detail in words.
CriterionRecord describe_limit(const LimitOutcome& limit);

}  // namespace fabricmark
