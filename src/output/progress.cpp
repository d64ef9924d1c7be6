#include "output/progress.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/printable.hpp"
#include "base/units.hpp"

namespace fabricmark {
namespace {

/// Leaves the cursor at the line's start, by going up and ending that line: Open MPI 5 would hold
/// back a carriage return until a newline came.
void overwrite_line(const std::string& text) { fmt::print(stderr, "{}\x1b[K\x1b[A\n", text); }

}  // namespace

std::string describe_time_left(const TimeLeft::Range& left) {
  const std::string least = format_rough_duration(left.least);
  if (!left.most) return "at least " + least;
  const std::string most = format_rough_duration(*left.most);
  return most == least ? most : least + " to " + most;
}

ProgressDisplay::ProgressDisplay(ProgressStyle style, bool on_terminal,
                                 const std::vector<Case>& cases)
    : style_(style == ProgressStyle::automatic && on_terminal ? ProgressStyle::bar : style) {
  for (const Case& each : cases) left_.plan(each.windows(), traffic_time(each.window));
}

void ProgressDisplay::begin_window(const std::string& title, const ExpectedWindow& window) {
  title_ = printable(title);
  left_.begin_window(window, monotonic_now());
  if (style_ != ProgressStyle::automatic) next_draw_ = 0;
  tick();
}

void ProgressDisplay::tick() {
  const Nanos now = monotonic_now();
  if (style_ == ProgressStyle::off || title_.empty() || now < next_draw_) return;
  const TimeLeft::Range left = left_.at(now);
  const double share = to_seconds(now - run_began_) / to_seconds(now - run_began_ + left.least + 1);
  const auto status =
      fmt::format("{:3}%, {}{} left: {}", static_cast<int>(100 * share),
                  rate_.empty() ? "" : rate_ + ", ", describe_time_left(left), title_);
  if (style_ != ProgressStyle::bar) {
    fmt::print(stderr, "{}\n", status);
    next_draw_ = now + 30 * second;
    return;
  }
  constexpr std::size_t cells = 10;
  const std::string filled(static_cast<std::size_t>(share * cells), '#');
  // A line that wrapped could not be drawn over, and mpirun hides the terminal's width.
  overwrite_line(fmt::format("[{:-<{}}] {:.66}", filled, cells, status));
  bar_on_screen_ = true;
  next_draw_ = now + 200 * millisecond;
}

void ProgressDisplay::clear() {
  title_.clear();
  if (!std::exchange(bar_on_screen_, false)) return;
  overwrite_line("");
  let_launcher_forward();
}

}  // namespace fabricmark
