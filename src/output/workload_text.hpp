#pragma once

#include "output/text_lines.hpp"
#include "results/tally.hpp"

namespace fabricmark {

/// Prints one workload's part of the terminal report.
void print_workload(const TextLines& out, const CaseTally& tally, const WorkloadTally& workload);

/// Lists the first few flows that have no rate, with their causes, those that failed first.
Strings describe_failed_flows(const TextLines& out, const WorkloadTally& workload);

/// Prints how many flows worked, for a case that only has to work and whose figures would mislead.
void print_reach(const TextLines& out, const CaseTally& tally);

}  // namespace fabricmark
