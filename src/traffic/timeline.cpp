#include "traffic/timeline.hpp"

#include <algorithm>
#include <cmath>

#include "base/arithmetic.hpp"

namespace fabricmark {

Intervals::Intervals(const WindowSettings& settings)
    : settings_(settings),
      first_in_window_(divide_up(settings.warmup, settings.interval)),
      first_after_window_(first_in_window_ + divide_up(settings.duration, settings.interval)),
      count_(first_after_window_ + divide_up(settings.cooldown, settings.interval)) {}

Nanos Intervals::begin(std::int64_t interval) const {
  if (interval < first_after_window_) {
    return std::max(-settings_.warmup, (interval - first_in_window_) * settings_.interval);
  }
  return settings_.duration +
         std::min(settings_.cooldown, (interval - first_after_window_) * settings_.interval);
}

Phase Intervals::phase(std::int64_t interval) const {
  if (interval < first_in_window_) return Phase::warmup;
  return interval < first_after_window_ ? Phase::window : Phase::cooldown;
}

Nanos Timeline::edge(std::int64_t interval) const {
  const Nanos since_opening = intervals.begin(interval);
  return opens + since_opening + std::llround(static_cast<double>(since_opening) * drift);
}

}  // namespace fabricmark
