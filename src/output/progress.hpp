#pragma once

#include <string>

#include "output/time_left.hpp"

namespace fabricmark {

/// A launcher forwards standard output and error apart. This pause keeps them in order.
inline void let_launcher_forward() { sleep_for(20 * millisecond); }

/// Words a range as "2 min 5 s", "40 s to 1 min 5 s" or "at least 40 s".
std::string describe_time_left(const TimeLeft::Range& left);

/// Shows on standard error how far a run has come, its latest rate, and how long it has left.
class ProgressDisplay {
 public:
  /// `automatic` is a bar if `on_terminal`, and else a line at the start and every 30 s.
  ProgressDisplay(ProgressStyle style, bool on_terminal, const std::vector<Case>& cases);

  /// Takes off the windows that an earlier launch has run.
  void skip(std::int64_t windows, Nanos traffic) { left_.skip(windows, traffic); }
  void begin_window(const std::string& title, const ExpectedWindow& window);
  /// The rate is shown until the next call. An empty one shows none.
  void set_rate(std::string rate) { rate_ = std::move(rate); }
  /// Redraws if it is due, and is cheap otherwise.
  void tick();
  /// Takes the bar off the screen, and keeps it off until the next window.
  void clear();

 private:
  ProgressStyle style_;
  TimeLeft left_;
  Nanos run_began_ = monotonic_now();
  std::string title_;
  std::string rate_;
  Nanos next_draw_ = 0;
  bool bar_on_screen_ = false;
};

}  // namespace fabricmark
