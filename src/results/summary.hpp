#pragma once

#include "results/tally.hpp"

namespace fabricmark {

Spread spread_of(std::vector<double> values);
Times times_of(const LatencyFigures& figures, double factor = 1);

/// Makes what `CaseTally::summary` returns where the file holds no summary.
WorkloadSummary summarise(const CaseTally& tally, const WorkloadTally& workload,
                          const RunHeader& header);
/// There may be millions of flows, so each summary is made when it is needed.
FlowSummary summarise(const WorkloadTally& workload, const FlowTotal& flow);

}  // namespace fabricmark
