#include "results/flow_rates.hpp"

#include <algorithm>
#include <bit>

namespace fabricmark {
namespace {

/// Keys are in the order of their rates, and give even a NaN a place.
using RateKey = std::uint64_t;
constexpr RateKey sign_bit = RateKey{1} << 63;

RateKey key_of_rate(double gbps) {
  const auto bits = std::bit_cast<RateKey>(gbps);
  return (bits & sign_bit) != 0 ? ~bits : bits | sign_bit;
}

double rate_of_key(RateKey key) {
  return std::bit_cast<double>((key & sign_bit) != 0 ? key & ~sign_bit : ~key);
}

void for_each_rate(const FlowTotals& flows, auto&& visit) {
  for (const FlowTotal& flow : flows) {
    if (const auto gbps = flow.gbps()) visit(*gbps);
  }
}

/// So many rates have keys from `least` to `most`, and so many more are `below`.
struct RateRange {
  RateKey least = UINT64_MAX;
  RateKey most = 0;
  std::size_t count = 0;
  std::size_t below = 0;

  void add(RateKey key) {
    least = std::min(least, key);
    most = std::max(most, key);
    ++count;
  }
  bool has(RateKey key) const { return least <= key && key <= most; }
};

/// Splits `range`, and returns the part with the rate that is at `position` among all.
RateRange part_with(const FlowTotals& flows, const RateRange& range, std::size_t position) {
  std::vector<RateRange> parts(4096);
  const RateKey width = (range.most - range.least) / parts.size() + 1;
  for_each_rate(flows, [&](double gbps) {
    if (const RateKey key = key_of_rate(gbps); range.has(key))
      parts[(key - range.least) / width].add(key);
  });
  std::size_t below = range.below;
  auto part = parts.begin();
  while (below + part->count <= position) below += part++->count;
  part->below = below;
  return *part;
}

double median_rate(const FlowTotals& flows, const RateRange& all, std::size_t most_held) {
  const std::size_t middle = all.count / 2;
  RateRange range = all;
  while (range.count > most_held && range.least < range.most)
    range = part_with(flows, range, middle);
  const bool are_equal = range.least == range.most;
  std::vector<RateKey> held;
  RateKey highest_below = 0;
  for_each_rate(flows, [&](double gbps) {
    const RateKey key = key_of_rate(gbps);
    if (key < range.least) highest_below = std::max(highest_below, key);
    if (range.has(key) && !are_equal) held.push_back(key);
  });
  const auto rate_at = [&](std::size_t position) {
    if (position < range.below) return rate_of_key(highest_below);
    if (are_equal) return rate_of_key(range.least);
    const auto place = held.begin() + static_cast<std::ptrdiff_t>(position - range.below);
    std::nth_element(held.begin(), place, held.end());
    return rate_of_key(*place);
  };
  return (rate_at((all.count - 1) / 2) + rate_at(middle)) / 2;
}

}  // namespace

FlowRates rates_of(const FlowTotals& flows, std::size_t most_held) {
  RateRange all;
  double sum = 0;
  double squares = 0;
  for_each_rate(flows, [&](double gbps) {
    all.add(key_of_rate(gbps));
    sum += gbps;
    squares += gbps * gbps;
  });
  if (all.count == 0) return {};
  FlowRates rates{
      .gbps = {rate_of_key(all.least), median_rate(flows, all, most_held), rate_of_key(all.most)}};
  if (sum > 0) rates.fairness = sum * sum / (static_cast<double>(all.count) * squares);
  return rates;
}

}  // namespace fabricmark
