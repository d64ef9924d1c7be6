#pragma once

#include "model/settings_fwd.hpp"
#include "verdict/blame/investigation.hpp"
#include "verdict/dossier.hpp"

namespace fabricmark {

/// Puts each culprit into words, with its evidence.
std::vector<Finding> indict(const Investigation& investigation, const Culprits& culprits,
                            const CaseTally& tally, const WorkloadSettings& settings,
                            const Dossier& dossier);

}  // namespace fabricmark
