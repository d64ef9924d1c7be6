#pragma once

#include <cstdint>
#include <initializer_list>
#include <utility>
#include <vector>

namespace fabricmark {

/// This step is odd and close to 2^64 over the golden ratio, so that its multiples spread evenly.
inline constexpr std::uint64_t golden_step = 0x9e3779b97f4a7c15;
inline constexpr std::uint64_t scramble_first = 0xbf58476d1ce4e5b9;
inline constexpr std::uint64_t scramble_second = 0x94d049bb133111eb;

/// SplitMix64's mixing function. It is one to one.
constexpr std::uint64_t scramble(std::uint64_t value) {
  value = (value ^ value >> 30) * scramble_first;
  value = (value ^ value >> 27) * scramble_second;
  return value ^ value >> 31;
}

constexpr std::uint64_t seed_of(std::initializer_list<std::int64_t> parts) {
  std::uint64_t seed = 0;
  for (const auto part : parts)
    seed = scramble(seed + golden_step + static_cast<std::uint64_t>(part));
  return seed;
}

/// Maps random bits evenly onto [0, bound).
constexpr std::uint32_t reduce_to(std::uint64_t bits, std::uint32_t bound) {
  return static_cast<std::uint32_t>((bits >> 32) * bound >> 32);
}

/// A SplitMix64 generator. The standard's distributions and shuffle differ between libraries, and a
/// seed must give the same flows everywhere.
class Random {
 public:
  explicit Random(std::uint64_t seed) : state_(seed) {}

  std::uint32_t below(std::uint32_t bound) { return reduce_to(next(), bound); }
  /// Draws a number in [0, 1).
  double fraction() { return static_cast<double>(next() >> 11) * 0x1p-53; }

  template <class T>
  void shuffle(std::vector<T>& items) {
    for (auto left = static_cast<std::uint32_t>(items.size()); left > 1; --left)
      std::swap(items[left - 1], items[below(left)]);
  }

 private:
  std::uint64_t next() { return scramble(state_ += golden_step); }

  std::uint64_t state_;
};

}  // namespace fabricmark
