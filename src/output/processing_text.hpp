#pragma once

#include "output/text_lines.hpp"
#include "results/tally.hpp"

namespace fabricmark {

/// Prints what the receivers computed, if anything, and whether that was the limit.
void print_processing(const TextLines& out, const WorkloadTally& workload,
                      const WorkloadSummary& summary);

/// Says where the processing was the limit, or returns "".
std::string describe_processing_limit(const TextLines& names, const WorkloadTally& workload);

}  // namespace fabricmark
