#pragma once

// The words for what a soak has seen.

#include "verdict/soak.hpp"

namespace fabricmark {

WindowVerdict describe_window(const SoakWindow& window);
std::vector<OutageRecord> describe_outages(const std::vector<Outage>& outages);
/// A line or two for who watches the soak.
std::string describe_changes(const Soak::Changes& changes);
Judgement describe_soak(SoakSummary summary);

}  // namespace fabricmark
