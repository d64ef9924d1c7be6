#pragma once

#include <atomic>
#include "base/histogram.hpp"

namespace fabricmark {

/// One worker's histogram for each interval. The worker writes only the buckets that it used into a
/// ring, from which the main thread takes them without a lock.
class LatencySeries {
 public:
  /// The ring holds about `backlog` intervals.
  explicit LatencySeries(std::int64_t backlog);

  // The worker calls these.
  void add(Nanos span, bool finished) { current_.add(span, 1, finished); }
  /// Ends the intervals before `interval`.
  void advance(std::int64_t interval);

  // The main thread calls these.
  std::int64_t intervals_ready() const { return published_.load(std::memory_order_acquire); }
  /// Adds the oldest interval that is ready to `sum`.
  void take(Histogram& sum);
  bool overflowed() const { return overflowed_; }

 private:
  void put(std::int64_t word) { ring_[written_++ % ring_.size()] = word; }

  Histogram current_;
  std::vector<std::int64_t> ring_;
  std::size_t written_ = 0;
  std::atomic<std::size_t> read_ = 0;
  std::atomic<std::int64_t> published_ = 0;
  std::atomic<bool> overflowed_ = false;
};

}  // namespace fabricmark
