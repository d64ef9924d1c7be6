#pragma once

#include "blame/diagnosis.hpp"
#include "model/settings_fwd.hpp"
#include "results/tally.hpp"

namespace fabricmark {

/// Only NICs that share a switch with their GPUs have one, since a CPU between them may be slow.
bool has_gpudirect_floor(const CaseTally& tally, const Case& asked,
                         const std::vector<Endpoint>& endpoints);

/// The cluster's finding if GPUDirect misses that floor everywhere, as with ACS or an IOMMU.
std::optional<Diagnosis> find_slow_gpudirect(const CaseTally& tally, const Case& asked,
                                             const std::vector<Endpoint>& endpoints,
                                             const Conclusions& conclusions);

}  // namespace fabricmark
