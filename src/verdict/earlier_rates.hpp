#pragma once

// Carries the rates of healthy flows from a run to its retest. Only cases in which each NIC has one
// flow each way have them, since the rates of the others depend on the number of hosts.

#include "blame/path_evidence.hpp"
#include "results/tally.hpp"

namespace fabricmark {

/// Returns what healthy flows reached in a case of the first run, if that can hold for fewer hosts.
std::optional<EarlierRate> healthy_rate_in(const CaseTally& tally, const PathEvidence& evidence);

/// Returns what a case of a retest is held to, or null.
const EarlierRate* earlier_rate_of(const CaseTally& tally);

/// Turns the rates into scores, for a case that has these ceilings.
HealthyScores scores_of(const EarlierRate& rate, const std::vector<double>& ceilings);

}  // namespace fabricmark
