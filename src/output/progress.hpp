#pragma once

#include <string>

#include "model/case.hpp"
#include "model/settings_fwd.hpp"

namespace fabricmark {

/// A guess at the time to connect, drain and save one window, until a run has shown its own.
inline constexpr Nanos usual_window_overhead = 150 * millisecond;

/// Returns the length of warm-up, window and cool-down. With iterations it is only a guess.
Nanos traffic_time(const WindowSettings& window);

/// A launcher forwards standard output and error apart. This pause keeps them in order.
inline void let_launcher_forward() { sleep_for(20 * millisecond); }

/// Shows how far a run has come and how long it has left, on standard error.
class ProgressDisplay {
 public:
  /// `style` is not automatic.
  ProgressDisplay(ProgressStyle style, const std::vector<Case>& cases);

  /// Adds a window that was not planned, such as a trial of a search.
  void expect_another(Nanos traffic) {
    ++windows_;
    traffic_left_ += traffic;
  }
  /// Takes off the windows that an earlier launch has run.
  void skip(std::int64_t windows, Nanos traffic) {
    windows_ -= windows;
    traffic_left_ -= windows * traffic;
  }
  void begin_window(const std::string& title, Nanos traffic);
  void end_window();
  /// Redraws if it is due, and is cheap otherwise.
  void tick();
  /// Takes the bar off the screen before other output.
  void clear();

 private:
  Nanos time_left(Nanos now) const;
  void draw(Nanos now);

  ProgressStyle style_;
  std::int64_t windows_ = 0;
  std::int64_t windows_done_ = 0;
  Nanos traffic_left_ = 0;
  Nanos overhead_so_far_ = 0;
  Nanos run_began_ = monotonic_now();
  std::string title_;
  Nanos window_traffic_ = 0;
  Nanos window_began_ = 0;
  Nanos next_draw_ = 0;
  bool bar_on_screen_ = false;
};

}  // namespace fabricmark
