#include "results/confidence.hpp"

#include <array>
#include <cmath>
#include <numeric>

namespace fabricmark {

namespace {

/// The 97.5th percentile of Student's t. From 6 degrees on, a series around the normal one is
/// within 0.1%.
double students_t(std::size_t degrees) {
  constexpr std::array few{12.706, 4.303, 3.182, 2.776, 2.571};
  if (degrees <= few.size()) return few[degrees - 1];
  const double inverse = 1 / static_cast<double>(degrees);
  return 1.95996 + inverse * (2.37228 + inverse * (2.8225 + inverse * 2.5558));
}

}  // namespace

Confidence confidence_of(const std::vector<double>& values, double rounding) {
  if (values.size() < 2) return {};
  const auto count = static_cast<double>(values.size());
  const double mean = std::accumulate(values.begin(), values.end(), 0.0) / count;
  double squares = 0;
  for (const double value : values) squares += (value - mean) * (value - mean);
  const double margin =
      students_t(values.size() - 1) * std::sqrt(squares / (count - 1) / count) + rounding * mean;
  return {std::ssize(values), mean, mean - margin, mean + margin};
}

}  // namespace fabricmark
