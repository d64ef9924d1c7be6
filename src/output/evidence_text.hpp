#pragma once

// A case's evidence, as lines of the summary.

#include "output/text_lines.hpp"
#include "results/comparison.hpp"
#include "results/evidence.hpp"

namespace fabricmark {

/// Whether the NICs counted the payload, and a line for each symptom that moved.
Strings describe_counters(const Evidence& evidence, const TextLines& out);

Strings describe_host_load(const Evidence& evidence, const std::vector<Endpoint>& endpoints);

/// Nothing if every rank is near its NIC and where the header says, unless `always`.
Strings describe_placements(const Evidence& evidence, const std::vector<Endpoint>& endpoints,
                            bool always);

Strings describe_share(const CeilingShare& share, const TextLines& out);

/// A table of the arms, and what crossing sockets costs.
std::string describe_comparison(const std::vector<ComparisonArm>& arms);

}  // namespace fabricmark
