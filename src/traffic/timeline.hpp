#pragma once

#include <cstdint>

#include "model/measurements.hpp"
#include "model/settings.hpp"

namespace fabricmark {

/// Cuts warm-up, window and cool-down into sampling intervals, none of which straddles an edge of
/// the window. Times count from the window's opening.
class Intervals {
 public:
  explicit Intervals(const WindowSettings& settings);

  std::int64_t count() const { return count_; }
  Nanos step() const { return settings_.interval; }
  std::int64_t first_in_window() const { return first_in_window_; }
  std::int64_t first_after_window() const { return first_after_window_; }
  /// `begin(count())` is the end of the cool-down.
  Nanos begin(std::int64_t interval) const;
  Phase phase(std::int64_t interval) const;

 private:
  WindowSettings settings_;
  std::int64_t first_in_window_;
  std::int64_t first_after_window_;
  std::int64_t count_;
};

/// The agreed window, on this rank's clock.
struct Timeline {
  Intervals intervals;
  Nanos opens{};
  /// How much faster this clock runs than rank 0's: 1e-6 is one part per million.
  double drift{};

  Nanos edge(std::int64_t interval) const;
  Nanos traffic_starts() const { return edge(0); }
  Nanos closes() const { return edge(intervals.first_after_window()); }
  Nanos traffic_stops() const { return edge(intervals.count()); }
};

}  // namespace fabricmark
