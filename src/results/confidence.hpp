#pragma once

#include <vector>

#include "model/summaries.hpp"

namespace fabricmark {

/// Uses Student's t, which takes the values for independent and roughly normal, and needs at least
/// two. `rounding` is the share by which every value may be off in the same direction.
Confidence confidence_of(const std::vector<double>& values, double rounding = 0);

}  // namespace fabricmark
