#pragma once

#include "verdict/standing.hpp"

namespace fabricmark {

/// Puts the reasons for a run's verdict, and for each host's state, into words.
RunJudgement describe_run(RunStanding run);

}  // namespace fabricmark
