#pragma once

#include <algorithm>
#include <bit>
#include <optional>
#include <vector>
#include "base/clock.hpp"

namespace fabricmark {

/// Counts spans of time in buckets that are at most 1/64 of their value wide, so a percentile is
/// within 0.8%. The least, the most and the mean are exact.
class Histogram {
 public:
  static constexpr int buckets_per_doubling = 64;
  /// Spans beyond this one, about 39 hours, share the last bucket.
  static constexpr Nanos longest = (Nanos{1} << 47) - 1;

  static constexpr int bucket_of(Nanos span) {
    const auto value = static_cast<std::uint64_t>(std::clamp<Nanos>(span, 0, longest));
    const int shift = std::max(0, static_cast<int>(std::bit_width(value)) - 7);
    return shift * buckets_per_doubling + static_cast<int>(value >> shift);
  }

  static constexpr Nanos start_of(int bucket) {
    const int shift = std::max(0, bucket / buckets_per_doubling - 1);
    return Nanos{bucket - shift * buckets_per_doubling} << shift;
  }

  /// The exact figures that the buckets cannot give.
  struct Moments {
    std::int64_t count = 0;
    /// This many spans are only lower bounds.
    std::int64_t unfinished = 0;
    double sum = 0;
    Nanos least = INT64_MAX;
    Nanos most = 0;

    void add(Nanos span, std::int64_t times, bool finished) {
      count += times;
      unfinished += finished ? 0 : times;
      sum += static_cast<double>(span) * static_cast<double>(times);
      least = std::min(least, span);
      most = std::max(most, span);
    }
    void merge(const Moments& other);
  };

  /// Allocates every bucket, so that `add` never has to.
  void reserve_all() { cover(0, bucket_of(longest)); }

  void add(Nanos span, std::int64_t times = 1, bool finished = true) {
    moments_.add(span, times, finished);
    add_to_bucket(bucket_of(span), times);
  }

  // A stored histogram comes back in these two parts.
  void add_moments(const Moments& more) { moments_.merge(more); }
  void add_to_bucket(int bucket, std::int64_t times) {
    if (static_cast<std::size_t>(bucket - first_) >= counts_.size()) [[unlikely]]
      cover(bucket, bucket);
    counts_[bucket - first_] += times;
  }

  void merge(const Histogram& other);
  /// Empties the histogram, and keeps its memory.
  void clear();

  const Moments& moments() const { return moments_; }
  /// The least span that `share` of all do not exceed, or nullopt if the buckets lack some spans.
  std::optional<double> percentile(double share) const;

  /// Calls `visit(bucket, count)` for each bucket that is not empty, in rising order.
  template <class Visit>
  void for_each_bucket(Visit&& visit) const {
    const int end =
        std::min(bucket_of(moments_.most) + 1, first_ + static_cast<int>(counts_.size()));
    for (int bucket = std::max(first_, bucket_of(moments_.least)); bucket < end; ++bucket) {
      if (counts_[bucket - first_] != 0) visit(bucket, counts_[bucket - first_]);
    }
  }

 private:
  void cover(int first, int last);

  Moments moments_;
  int first_ = 0;
  std::vector<std::int64_t> counts_;
};

}  // namespace fabricmark
