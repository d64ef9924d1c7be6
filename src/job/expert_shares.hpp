#pragma once

#include <vector>

#include "base/random.hpp"
#include "model/job_settings.hpp"

namespace fabricmark {

/// Returns `experts`, with auto resolved for so many endpoints.
std::int64_t experts_of(const MoeSettings& moe, std::int64_t endpoints);

/// Returns, for each endpoint, how many of a token's `top_k` experts it has on average. The experts
/// are dealt out in turn, and `random` decides which of them are popular.
std::vector<double> expert_shares(const MoeSettings& moe, std::int64_t endpoints, Random& random);

}  // namespace fabricmark
