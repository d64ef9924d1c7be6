#pragma once

// The terminal's lines on a case's counters, host load, placement and ceilings.

#include "output/text_lines.hpp"
#include "results/comparison.hpp"
#include "results/host_evidence.hpp"

namespace fabricmark {

/// Says whether the NICs counted the payload, and which error or congestion counters moved.
Strings describe_counters(const HostEvidence& evidence, const TextLines& out);

Strings describe_host_load(const HostEvidence& evidence, const std::vector<Endpoint>& endpoints);

/// Unless `always`, it leaves out the ranks that are near their NIC and where the header says.
Strings describe_placements(const HostEvidence& evidence, const std::vector<Endpoint>& endpoints,
                            bool always);

Strings describe_share(const WorkloadTally& workload, const WorkloadSummary& summary,
                       const TextLines& out);

/// Makes a table of the compared placements, and says what crossing sockets costs.
std::string describe_comparison(const std::vector<ComparisonArm>& arms);

}  // namespace fabricmark
