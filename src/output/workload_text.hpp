#pragma once

#include "output/text_lines.hpp"
#include "results/tally.hpp"

namespace fabricmark {

/// One workload's part of the terminal report.
void print_workload(const TextLines& out, const CaseTally& tally, const WorkloadTally& workload);

/// For a case of one workload that only has to work, and whose figures would mislead.
void print_reach(const TextLines& out, const CaseTally& tally);

}  // namespace fabricmark
