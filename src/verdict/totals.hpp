#pragma once

// Where NICs have several flows at once, each side of a NIC is compared with those in its role: the
// same direction, and either it limits its flows or it has as many.

#include "blame/parameters.hpp"
#include "results/tally.hpp"

namespace fabricmark {

/// By NicSide::index. Ranks with equal `switches` are taken to share one.
std::vector<SideTotal> compare_totals(const CaseTally& tally,
                                      const std::vector<Endpoint>& endpoints,
                                      const Strings& switches, double loss_limit);

/// What the usual NIC that limits its flows carries in all, as a share of its ceiling if it has
/// one.
double usual_total(const WorkloadTally& workload);

}  // namespace fabricmark
