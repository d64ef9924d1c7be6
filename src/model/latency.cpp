#include "model/latency.hpp"

#include <cmath>

namespace fabricmark {

Histogram::Moments LatencyFigures::moments() const {
  if (count == 0) return {};
  return {count, unfinished, mean_us.value_or(0) * 1e3 * static_cast<double>(count),
          std::llround(min_us.value_or(0) * 1e3), std::llround(max_us.value_or(0) * 1e3)};
}

LatencyFigures figures_of(const Histogram& histogram) {
  const auto& moments = histogram.moments();
  if (moments.count == 0) return {};
  const auto percentile = [&](double share) {
    const auto nanos = histogram.percentile(share);
    return nanos ? std::optional(*nanos / 1e3) : std::nullopt;
  };
  return {.count = moments.count,
          .unfinished = moments.unfinished,
          .min_us = to_microseconds(moments.least),
          .mean_us = moments.sum / static_cast<double>(moments.count) / 1e3,
          .p50_us = percentile(0.5),
          .p90_us = percentile(0.9),
          .p99_us = percentile(0.99),
          .p999_us = percentile(0.999),
          .p9999_us = percentile(0.9999),
          .max_us = to_microseconds(moments.most)};
}

}  // namespace fabricmark
