#include "traffic/measure/meter.hpp"

#include <algorithm>
#include <limits>

namespace fabricmark {

Meter::Meter(const Timeline& timeline, std::vector<std::uint32_t> columns, Nanos backlog)
    : timeline_(timeline),
      columns_(std::move(columns)),
      width_(*std::max_element(columns_.begin(), columns_.end()) + 1),
      capacity_(capacity_for(timeline.intervals, backlog)),
      ring_(width_ * capacity_),
      totals_(columns_.size()),
      at_last_edge_(columns_.size()),
      at_open_(columns_.size()),
      at_close_(columns_.size()),
      moved_before_(columns_.size()),
      gaps_(columns_.size()),
      next_edge_(timeline.edge(1)) {}

void Meter::advance(Nanos now) {
  const Intervals& intervals = timeline_.intervals;
  while (now >= next_edge_) {
    interval_ < 0 ? clear() : publish_frame();
    ++interval_;
    if (interval_ == intervals.first_in_window()) at_open_ = totals_;
    if (interval_ == intervals.first_after_window()) at_close_ = totals_;
    next_edge_ =
        timeline_over() ? std::numeric_limits<Nanos>::max() : timeline_.edge(interval_ + 1);
  }
}

void Meter::close() {
  advance(next_edge_);
  at_close_ = totals_;
}

void Meter::restart(const Timeline& timeline) {
  timeline_ = timeline;
  closes_ = timeline.closes();
  interval_ = -1;
  next_edge_ = timeline.traffic_starts();
  published_ = 0;
  released_ = 0;
}

void Meter::clear() {
  for (auto* counts : {&totals_, &at_last_edge_, &at_open_, &at_close_})
    std::ranges::fill(*counts, Counts{});
  std::ranges::fill(moved_before_, 0);
  std::ranges::fill(gaps_, Gaps{});
}

std::vector<Meter::Reading> Meter::read() const {
  std::vector<Reading> readings;
  readings.reserve(totals_.size());
  for (Lane entry = 0; entry < totals_.size(); ++entry) {
    const Gaps& gaps = gaps_[entry];
    readings.push_back({totals_[entry], in_window(entry), totals_[entry] != at_close_[entry],
                        std::max(gaps.longest, inside_window(gaps.last, closes_)),
                        timeline_.intervals.begin(moved_before_[entry]), gaps.last});
  }
  return readings;
}

std::span<const Counts> Meter::frame(std::int64_t interval) const {
  return std::span(ring_).subspan(interval % capacity_ * width_, width_);
}

void Meter::publish_frame() {
  if (interval_ - released_.load(std::memory_order_acquire) >= capacity_) overflowed_ = true;
  if (overflowed_) return;
  const auto frame = std::span(ring_).subspan(interval_ % capacity_ * width_, width_);
  std::fill(frame.begin(), frame.end(), Counts{});
  for (std::size_t lane = 0; lane < totals_.size(); ++lane) {
    frame[columns_[lane]] += totals_[lane] - at_last_edge_[lane];
    if (totals_[lane] != at_last_edge_[lane]) moved_before_[lane] = interval_ + 1;
    at_last_edge_[lane] = totals_[lane];
  }
  published_.store(interval_ + 1, std::memory_order_release);
}

}  // namespace fabricmark
