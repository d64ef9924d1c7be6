#include "traffic/timeline.hpp"

#include <algorithm>

#include "base/arithmetic.hpp"

namespace fabricmark {

namespace {

WindowSettings with_an_end(WindowSettings settings) {
  constexpr Nanos ten_years = second * 3600 * 24 * 3650;
  if (settings.is_open_ended()) settings.duration = ten_years;
  return settings;
}

}  // namespace

Intervals::Intervals(const WindowSettings& settings)
    : settings_(with_an_end(settings)),
      first_in_window_(divide_up(settings.warmup, settings.interval)),
      first_after_window_(first_in_window_ + divide_up(settings_.duration, settings.interval)),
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

Nanos Timeline::edge(std::int64_t interval) const { return to_local(intervals.begin(interval)); }

}  // namespace fabricmark
