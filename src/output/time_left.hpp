#pragma once

#include <optional>

#include "model/case.hpp"
#include "model/settings_fwd.hpp"

namespace fabricmark {

/// A guess at the time to connect, drain and save one window, until a run has shown its own.
inline constexpr Nanos usual_window_overhead = 150 * millisecond;

/// Returns the length of warm-up, window and cool-down. For an open-ended window it is a guess.
Nanos traffic_time(const WindowSettings& window);

/// One window, as the estimate of the time left sees it.
struct ExpectedWindow {
  Nanos traffic{};
  /// Retests and the trials of a search are not planned.
  bool is_planned = true;
  /// So many unplanned windows may follow this one. It is empty if nothing bounds them.
  std::optional<std::int64_t> most_more = 0;
};

/// Estimates how long a run has left, from its plan and from what its windows have cost so far.
class TimeLeft {
 public:
  /// The retests of later cases are in neither figure, since a healthy cluster has none.
  struct Range {
    Nanos least{};
    /// It is empty if the end cannot be told.
    std::optional<Nanos> most;
  };

  void plan(std::int64_t windows, Nanos traffic) {
    windows_ += windows;
    traffic_ += windows * traffic;
  }
  /// Takes off the windows that an earlier launch has run.
  void skip(std::int64_t windows, Nanos traffic) { plan(-windows, traffic); }
  /// The window before it ends here, so that the work between windows counts too.
  void begin_window(const ExpectedWindow& window, Nanos now);
  Range at(Nanos now) const;

 private:
  Nanos overhead() const;

  /// These planned windows have not begun.
  std::int64_t windows_ = 0;
  Nanos traffic_ = 0;
  /// The planned windows that have ended took so much longer than their traffic.
  std::int64_t windows_done_ = 0;
  Nanos overhead_so_far_ = 0;
  std::optional<ExpectedWindow> running_;
  Nanos began_ = 0;
};

}  // namespace fabricmark
