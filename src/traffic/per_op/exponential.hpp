#pragma once

#include <array>
#include "base/random.hpp"

namespace fabricmark {

/// Draws exponential numbers with a mean of 1, by Marsaglia and Tsang's ziggurat method. It is
/// exact, and 98 draws in 100 need no logarithm, which would cost as much as the whole operation.
class Exponential {
 public:
  /// All users share this one.
  static const Exponential& table();

  double draw(Random& random) const {
    for (;;) {
      const double place = random.fraction() * layers;
      const int layer = static_cast<int>(place);
      const double value = (place - layer) * widths_[layer];
      if (value < widths_[layer + 1]) [[likely]]
        return value;
      if (const double kept = settle(layer, value, random.fraction()); kept >= 0) return kept;
    }
  }

 private:
  static constexpr int layers = 256;

  Exponential();
  /// Decides on a value beyond the next layer's width. A negative result rejects it.
  double settle(int layer, double value, double fraction) const;

  /// Layers of equal area cover the density. The lowest stands for the tail too.
  std::array<double, layers + 1> widths_{};
  /// This is the density at each width.
  std::array<double, layers + 1> heights_{};
};

}  // namespace fabricmark
