#pragma once

#include "output/text_lines.hpp"
#include "verdict/tally.hpp"

namespace fabricmark {

/// One workload's part of the terminal report.
void print_workload(const TextLines& out, const CaseTally& tally, const WorkloadTally& workload);

}  // namespace fabricmark
