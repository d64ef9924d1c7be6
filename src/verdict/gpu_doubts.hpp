#pragma once

#include "verdict/case_doubts.hpp"

namespace fabricmark {

/// Adds what is wrong with a case's collectives, copies and GPUs.
void add_gpu_doubts(const CaseTally& tally, const std::vector<Endpoint>& endpoints,
                    CaseDoubts& doubts);

}  // namespace fabricmark
