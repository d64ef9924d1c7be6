#pragma once

// The words for what a soak has seen.

#include "verdict/soak.hpp"

namespace fabricmark {

WindowVerdict describe_window(const SoakWindow& window);
std::vector<OutageRecord> describe_outages(const std::vector<Outage>& outages);
/// Tells whoever watches the soak which outages began or ended.
std::string describe_changes(const Soak::Changes& changes);
Judgement describe_soak(SoakSummary summary);

}  // namespace fabricmark
