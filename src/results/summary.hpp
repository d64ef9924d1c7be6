#pragma once

#include "results/tally.hpp"

namespace fabricmark {

/// Uses Student's t, which takes the values for independent and roughly normal, and needs at least
/// two. `rounding` is the share by which every value may be off in the same direction.
Confidence confidence_of(const std::vector<double>& values, double rounding = 0);
Spread spread_of(std::vector<double> values);
Times times_of(const LatencyFigures& figures, double factor = 1);

/// Makes what `CaseTally::summary` returns where the file holds no summary.
WorkloadSummary summarise(const CaseTally& tally, const WorkloadTally& workload);
/// There may be millions of flows, so each summary is made when it is needed.
FlowSummary summarise(const WorkloadTally& workload, const FlowTotal& flow);

}  // namespace fabricmark
