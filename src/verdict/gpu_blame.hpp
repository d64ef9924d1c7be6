#pragma once

// Blame for collectives and copies. One bad member fails a whole collective, so its hosts are
// retested in pairs.

#include "blame/diagnosis.hpp"
#include "results/tally.hpp"

namespace fabricmark {

/// The next retest of a case whose collective failed: each rank's group, or -1 if it rests. Empty
/// when there is none to run.
std::vector<int> next_gpu_groups(const CaseTally& tally, const Fabric& fabric);

/// The hosts that those retests show to be at fault, and the GPUs that are far behind their like.
std::vector<Diagnosis> diagnose_gpus(const CaseTally& tally, const Fabric& fabric);

}  // namespace fabricmark
