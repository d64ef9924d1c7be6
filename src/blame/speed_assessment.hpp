#pragma once

#include "blame/assessment.hpp"

namespace fabricmark {

/// Finds the usual scores, and says of each observation whether it is slow and which NICs it
/// clears.
void assess_speeds(const Fabric& fabric, const BlameParameters& parameters,
                   Assessments& assessments);

}  // namespace fabricmark
