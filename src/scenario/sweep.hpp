#pragma once

#include "model/case.hpp"
#include "scenario/draft.hpp"

namespace fabricmark {

inline constexpr std::int64_t most_cases = 10'000;

/// Returns a case for each point of each test's sweeps, and adds a warning for settings that have
/// no effect. `transport: auto` becomes `automatic`, which may
/// itself be Transport::automatic while the hosts are unknown.
std::vector<Case> expand_sweeps(const Draft& draft, Transport automatic, Strings& warnings);

}  // namespace fabricmark
