// The time until rates are fair after a join, in the terminal report.
#pragma once

#include <string>

#include "output/text_lines.hpp"
#include "results/tally.hpp"

namespace fabricmark {

/// Prints the workload's worst join, if it had any.
void print_joins(const TextLines& out, const CaseTally& tally, const WorkloadTally& workload);

// These two are empty for a workload that did not join.
std::string join_cell(const CaseTally& tally, const WorkloadTally& workload);
/// Says why the worst join has no time, and is empty if it has one.
std::string doubt_about_joins(const CaseTally& tally, const WorkloadTally& workload);

/// Says why a join with this outcome has no time, and what to do about it.
std::string_view why_no_convergence(JoinOutcome outcome);

}  // namespace fabricmark
