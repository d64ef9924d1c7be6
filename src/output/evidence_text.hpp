#pragma once

// The terminal's lines on a case's counters, host load, placement and ceilings.

#include "output/text_lines.hpp"
#include "results/comparison.hpp"
#include "results/tally.hpp"

namespace fabricmark {

void print_evidence(const TextLines& out, const CaseTally& tally);

/// Whether workers that lacked a core of their own, at these `ranks`, may have changed the figures.
bool may_lack_cpu(const CaseTally& tally, const std::set<Rank>& ranks);

/// Compares a workload's rate with its ceiling.
Strings describe_share(const WorkloadTally& workload, const WorkloadSummary& summary,
                       const TextLines& out);

/// Makes a table of the compared placements, and says what crossing sockets costs.
std::string describe_comparison(const std::vector<ComparisonArm>& arms);

}  // namespace fabricmark
