#include "base/histogram.hpp"

namespace fabricmark {

void Histogram::Moments::merge(const Moments& other) {
  count += other.count;
  unfinished += other.unfinished;
  sum += other.sum;
  least = std::min(least, other.least);
  most = std::max(most, other.most);
}

void Histogram::cover(int first, int last) {
  if (counts_.empty()) first_ = first;
  if (first < first_) {
    counts_.insert(counts_.begin(), first_ - first, 0);
    first_ = first;
  }
  counts_.resize(std::max<std::ptrdiff_t>(std::ssize(counts_), last - first_ + 1));
}

void Histogram::merge(const Histogram& other) {
  moments_.merge(other.moments_);
  other.for_each_bucket([this](int bucket, std::int64_t count) { add_to_bucket(bucket, count); });
}

void Histogram::clear() {
  for_each_bucket([this](int bucket, std::int64_t /*count*/) { counts_[bucket - first_] = 0; });
  moments_ = {};
}

std::optional<double> Histogram::percentile(double share) const {
  // Without the margin, 0.999 * 1000 could round up past a whole number.
  const double wanted = share * static_cast<double>(moments_.count) * (1 - 1e-14);
  std::int64_t seen = 0;
  std::optional<double> found;
  for_each_bucket([&](int bucket, std::int64_t count) {
    seen += count;
    if (found || static_cast<double>(seen) < wanted) return;
    found = std::clamp(static_cast<double>(start_of(bucket) + start_of(bucket + 1) - 1) / 2,
                       static_cast<double>(moments_.least), static_cast<double>(moments_.most));
  });
  return seen == moments_.count ? found : std::nullopt;
}

}  // namespace fabricmark
