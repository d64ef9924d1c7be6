#include "traffic/per_op/exponential.hpp"

#include <cmath>

namespace fabricmark {

const Exponential& Exponential::table() {
  static const Exponential shared;
  return shared;
}

Exponential::Exponential() {
  // With the tail from here on, the last of 256 layers ends at the density's peak.
  constexpr double tail = 7.69711747013105;
  widths_[0] = tail + 1;
  widths_[1] = tail;
  heights_[1] = std::exp(-tail);
  const double area = widths_[0] * heights_[1];
  for (int layer = 2; layer < layers; ++layer) {
    heights_[layer] = heights_[layer - 1] + area / widths_[layer - 1];
    widths_[layer] = -std::log(heights_[layer]);
  }
  heights_[layers] = 1;
}

double Exponential::settle(int layer, double value, double fraction) const {
  if (layer == 0) return widths_[1] - std::log(1 - fraction);
  const double height = heights_[layer] + fraction * (heights_[layer + 1] - heights_[layer]);
  return height < std::exp(-value) ? value : -1;
}

}  // namespace fabricmark
