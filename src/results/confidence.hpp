#pragma once

#include <cstdint>
#include <optional>
#include <vector>

namespace fabricmark {

/// A mean, and the half-width of its 95% confidence interval.
struct Confidence {
  std::int64_t count{};
  double mean{};
  double margin{};
};

/// Uses Student's t, which takes the values for independent and roughly normal, and needs at least
/// two. `rounding` is the share by which every value may be off in the same direction.
std::optional<Confidence> confidence_of(const std::vector<double>& values, double rounding = 0);

}  // namespace fabricmark
