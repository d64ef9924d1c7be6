#pragma once

#include "blame/diagnosis.hpp"
#include "model/settings_fwd.hpp"
#include "results/tally.hpp"

namespace fabricmark {

/// Finds a default floor that the usual flow misses. That is the cluster's fault and no host's, and
/// the floor itself may be wrong.
std::optional<Diagnosis> find_shared_miss(const CaseTally& tally, const Case& asked,
                                          const std::vector<Endpoint>& endpoints,
                                          const Conclusions& conclusions);

}  // namespace fabricmark
