#pragma once

#include "model/scenario.hpp"
#include "scenario/draft.hpp"

namespace fabricmark {

inline constexpr std::int64_t most_cases = 10'000;

/// Resolves the levels and expands the sweeps. `transport: auto` becomes `automatic`, which may
/// itself be Transport::automatic while the hosts are unknown.
Scenario expand(const Draft& draft, Transport automatic);

}  // namespace fabricmark
