#pragma once

#include <vector>

#include "blame/path_evidence.hpp"
#include "model/link_rate_record.hpp"

namespace fabricmark {

/// Returns the rate of each link that a flow crossed, if the case tried the links. No verdict rests
/// on these, which are for following a link from run to run.
std::vector<LinkRateRecord> link_rates(std::int32_t case_id, const PathEvidence& evidence);

}  // namespace fabricmark
