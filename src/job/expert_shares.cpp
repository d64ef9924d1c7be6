#include "job/expert_shares.hpp"

#include <algorithm>
#include <cmath>

#include "base/arithmetic.hpp"

namespace fabricmark {

std::int64_t experts_of(const MoeSettings& moe, std::int64_t endpoints) {
  return moe.experts.value_or(round_up(moe.top_k, endpoints));
}

std::vector<double> expert_shares(const MoeSettings& moe, std::int64_t endpoints, Random& random) {
  const auto experts = static_cast<std::size_t>(experts_of(moe, endpoints));
  // Beyond this the weights would vanish, and the first top_k experts have all tokens anyway.
  constexpr double highest_skew = 40;
  std::vector<double> chances(experts);
  std::vector<double> rest(experts + 1);
  for (std::size_t at = experts; at-- > 0;) {
    chances[at] = std::pow(static_cast<double>(at + 1), -std::min(moe.skew, highest_skew));
    rest[at] = rest[at + 1] + chances[at];
  }
  // A token goes to an expert at most once, so what the most popular cannot take goes to the
  // others.
  auto left = static_cast<double>(moe.top_k);
  for (std::size_t at = 0; at < experts; ++at) {
    chances[at] = std::clamp(left * chances[at] / rest[at], 0.0, 1.0);
    left -= chances[at];
  }
  random.shuffle(chances);
  std::vector<double> shares(endpoints);
  for (std::size_t at = 0; at < experts; ++at) shares[at % shares.size()] += chances[at];
  return shares;
}

}  // namespace fabricmark
