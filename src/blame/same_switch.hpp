#pragma once

// Only a partner on its own switch tells a NIC from that switch's uplinks. Where the switch is not
// known, the NIC exchanges traffic with its whole rail at once: a fan, which includes any such
// partner.

#include "blame/inference.hpp"

namespace fabricmark {

/// Returns the flows of a fan from or to this side. Their keys are left open.
std::vector<KeyedPath> flows_of_fan(const PathEvidence& evidence, NicSide side);

/// Returns the partners that are likeliest to share its switch. It must be bad alone with each.
std::set<Rank> likely_on_same_switch(const PathEvidence& evidence, const Suspect& suspect,
                                     NicSide side, const std::vector<Rank>& healthy,
                                     const std::vector<Suspect>& suspects);

/// Says whether its fan had a partner that may share its switch, yet did no better than one path.
bool fan_stayed_bad(const PathEvidence& evidence, const PathHistory& best_path, NicSide side);

}  // namespace fabricmark
