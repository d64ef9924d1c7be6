#pragma once

#include "preflight/preflight.hpp"

namespace fabricmark {

/// Returns the words for the checks of the set-up, and for their findings.
CheckWording check_wording();

}  // namespace fabricmark
