#include "output/time_left.hpp"

#include <algorithm>

namespace fabricmark {

Nanos traffic_time(const WindowSettings& window) {
  constexpr Nanos slow_operation = millisecond;
  if (window.iterations)
    return std::min(*window.iterations, second / slow_operation) * slow_operation;
  if (window.has_only_jobs) return std::min(window.duration, second);
  return window.warmup + window.duration + window.cooldown;
}

void TimeLeft::begin_window(const ExpectedWindow& window, Nanos now) {
  if (running_ && running_->is_planned) {
    overhead_so_far_ += now - began_ - running_->traffic;
    ++windows_done_;
  }
  if (window.is_planned) skip(1, window.traffic);
  running_ = window;
  began_ = now;
}

Nanos TimeLeft::overhead() const {
  return windows_done_ > 0 ? overhead_so_far_ / windows_done_ : usual_window_overhead;
}

TimeLeft::Range TimeLeft::at(Nanos now) const {
  const Nanos planned = std::max<Nanos>(traffic_ + windows_ * overhead(), 0);
  if (!running_) return {planned, planned};
  const Nanos length = std::max<Nanos>(running_->traffic + overhead(), 0);
  const Nanos rest = length - (now - began_);
  const Nanos least = planned + std::max<Nanos>(rest, 0);
  // A window that is well overdue, as one that counts iterations can be, may end at any time.
  const bool is_overdue = -rest > std::max(2 * second, length / 10);
  if (is_overdue || !running_->most_more) return {least, std::nullopt};
  return {least, least + *running_->most_more * length};
}

}  // namespace fabricmark
