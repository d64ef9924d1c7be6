#pragma once

// Where NICs have several flows at once, each side of a NIC is compared with those in its role: the
// same direction, and either it limits its flows or it has as many.

#include "blame/parameters.hpp"
#include "results/tally.hpp"

namespace fabricmark {

/// Returns an entry for each NicSide::index. Ranks with equal `switches` are taken to share one.
std::vector<NicSideComparison> compare_totals(const CaseTally& tally, const Strings& switches,
                                              double loss_limit);

/// Says for each NicSide::index whether it limits a flow, by having at least as many flows as the
/// other end. The root of an incast does, and its senders do not.
std::vector<bool> find_bottlenecks(const WorkloadTally& workload);

/// Returns the total of the usual NIC that limits its flows, as a share of any ceiling it has.
double usual_total(const WorkloadTally& workload);

}  // namespace fabricmark
