#pragma once

#include "verdict/host_classifier.hpp"

namespace fabricmark {

/// Puts the reasons for a run's verdict, and for each host's state, into words.
RunJudgement describe_run(RunClassification run);

}  // namespace fabricmark
