#pragma once

#include <atomic>
#include <span>
#include <vector>

#include <algorithm>
#include "traffic/lanes.hpp"
#include "traffic/timeline.hpp"

namespace fabricmark {

/// One worker's counts. The worker adds to running totals; at each interval's end it turns them
/// into a frame, which the main thread takes from a ring without a lock.
class Meter {
 public:
  /// What one entry has counted.
  struct Reading {
    Counts total;
    Counts in_window;
    bool moved_after_window{};
    /// This is the longest time without a count, as far as it lay inside the window.
    Nanos longest_gap{};
    /// This is the end of the last interval that counted anything, since the window opened.
    Nanos last_moved{};
    /// This is when it last counted, by the worker's clock.
    Nanos last_count{};
  };

  /// Returns how many frames the ring holds.
  static std::int64_t capacity_for(const Intervals& intervals, Nanos backlog) {
    return std::min(intervals.count(), backlog / intervals.step() + 4);
  }

  /// A lane whose data goes both ways has a second entry, after those of all lanes. Entry i is
  /// summed into column `columns[i]` of each frame. The ring holds `backlog` of time.
  Meter(const Timeline& timeline, std::vector<std::uint32_t> columns, Nanos backlog);

  // The worker calls these.
  void count(const Progress& progress, Nanos now) {
    totals_[progress.lane] += progress.counts;
    Gaps& gaps = gaps_[progress.lane];
    if (now - gaps.last > gaps.longest)
      gaps.longest = std::max(gaps.longest, inside_window(gaps.last, now));
    gaps.last = now;
  }
  /// Ends every interval that is over. What is counted next belongs to `now`.
  void advance(Nanos now);
  Nanos next_edge() const { return next_edge_; }
  std::int64_t interval() const { return interval_; }
  /// Ends an open-ended window with the current interval.
  void close();
  /// Takes another window of the same intervals. All that is counted before its warm-up is dropped.
  void restart(const Timeline& timeline);
  bool timeline_over() const { return interval_ == timeline_.intervals.count(); }

  // The main thread calls these while the worker runs.
  std::int64_t frames_ready() const { return published_.load(std::memory_order_acquire); }
  std::span<const Counts> frame(std::int64_t interval) const;
  void release_frames(std::int64_t count) { released_.store(count, std::memory_order_release); }
  bool overflowed() const { return overflowed_; }

  // The worker calls these, or the main thread once the worker has ended.
  const Counts& total(Lane lane) const { return totals_[lane]; }
  Counts in_window(Lane lane) const { return at_close_[lane] - at_open_[lane]; }
  std::vector<Reading> read() const;

 private:
  struct Gaps {
    Nanos last = 0;
    Nanos longest = 0;
  };

  Nanos inside_window(Nanos from, Nanos to) const {
    return std::min(to, closes_) - std::max(from, timeline_.opens);
  }
  void clear();
  void publish_frame();

  Timeline timeline_;
  Nanos closes_ = timeline_.closes();
  std::vector<std::uint32_t> columns_;
  std::size_t width_;
  std::int64_t capacity_;
  std::vector<Counts> ring_;
  std::vector<Counts> totals_;
  std::vector<Counts> at_last_edge_;
  std::vector<Counts> at_open_;
  std::vector<Counts> at_close_;
  std::vector<std::int64_t> moved_before_;
  std::vector<Gaps> gaps_;
  /// This is -1 from a restart until the warm-up.
  std::int64_t interval_ = 0;
  Nanos next_edge_;
  std::atomic<std::int64_t> published_ = 0;
  std::atomic<std::int64_t> released_ = 0;
  std::atomic<bool> overflowed_ = false;
};

}  // namespace fabricmark
