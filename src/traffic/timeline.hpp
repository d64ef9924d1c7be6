#pragma once

#include <cstdint>

#include "model/flow_records.hpp"
#include "model/window_settings.hpp"

namespace fabricmark {

/// Cuts warm-up, window and cool-down into sampling intervals, none of which straddles an edge of
/// the window. Times count from the window's opening. An open-ended window has no end of its own.
class Intervals {
 public:
  explicit Intervals(const WindowSettings& settings);

  std::int64_t count() const { return count_; }
  Nanos step() const { return settings_.interval; }
  bool is_open_ended() const { return settings_.is_open_ended(); }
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
  Nanos to_local(Nanos since_opening) const {
    return opens + since_opening + static_cast<Nanos>(static_cast<double>(since_opening) * drift);
  }
  Nanos since_opening(Nanos local) const {
    return local - opens -
           static_cast<Nanos>(static_cast<double>(local - opens) * drift / (1 + drift));
  }
  Nanos traffic_starts() const { return edge(0); }
  Nanos closes() const { return edge(intervals.first_after_window()); }
  Nanos traffic_stops() const { return edge(intervals.count()); }
};

}  // namespace fabricmark
