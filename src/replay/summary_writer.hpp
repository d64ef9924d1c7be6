#pragma once

#include "results/tally.hpp"
#include "store/result_writer.hpp"

namespace fabricmark {

/// Appends the rows of the tables under `summaries/`, unless the case lacks some of its windows.
void store_summaries(const CaseTally& tally, ResultWriter& file);

}  // namespace fabricmark
