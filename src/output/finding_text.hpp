#pragma once

#include "blame/diagnosis.hpp"
#include "model/settings_fwd.hpp"
#include "results/tally.hpp"

namespace fabricmark {

/// Names the part and its fault, as in "gpu017:mlx5_4 is slow (rx)" or "rail 3 is unreachable".
std::string headline(const Finding& finding);

/// Writes a finding's evidence, next step and reproduction. Every count in them is taken from its
/// `observations`, which are stored beside it.
void describe_diagnosis(Finding& finding, const Diagnosis& diagnosis, const Fabric& fabric,
                        const Case& asked, const CaseTally& tally);

}  // namespace fabricmark
