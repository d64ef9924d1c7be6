#include "traffic/measure/latency_series.hpp"

#include <array>

namespace fabricmark {

namespace {

// An interval is its moments, a word for each bucket, and an end mark.
using MomentWords = std::array<std::int64_t, sizeof(Histogram::Moments) / 8>;
constexpr int count_bits = 48;
constexpr std::int64_t end_mark = -1;
constexpr std::int64_t longest_interval =
    Histogram::bucket_of(Histogram::longest) + 2 + std::tuple_size_v<MomentWords>;

}  // namespace

LatencySeries::LatencySeries(std::int64_t backlog)
    : ring_(4 * longest_interval + std::min<std::int64_t>(backlog * 512, 1 << 21)) {
  current_.reserve_all();
}

void LatencySeries::advance(std::int64_t interval) {
  for (auto next = published_.load(std::memory_order_relaxed); next < interval; ++next) {
    if (written_ - read_.load(std::memory_order_acquire) + longest_interval > ring_.size())
      overflowed_ = true;
    if (overflowed_) return;
    for (const auto word : std::bit_cast<MomentWords>(current_.moments())) put(word);
    current_.for_each_bucket(
        [this](std::int64_t bucket, std::int64_t count) { put(bucket << count_bits | count); });
    put(end_mark);
    current_.clear();
    published_.store(next + 1, std::memory_order_release);
  }
}

void LatencySeries::take(Histogram& sum) {
  auto at = read_.load(std::memory_order_relaxed);
  const auto get = [&] { return ring_[at++ % ring_.size()]; };
  MomentWords moments{};
  std::generate(moments.begin(), moments.end(), get);
  sum.add_moments(std::bit_cast<Histogram::Moments>(moments));
  for (auto word = get(); word != end_mark; word = get()) {
    sum.add_to_bucket(static_cast<int>(word >> count_bits),
                      word & ((std::int64_t{1} << count_bits) - 1));
  }
  read_.store(at, std::memory_order_release);
}

}  // namespace fabricmark
