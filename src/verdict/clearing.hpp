#pragma once

// A NIC or link is cleared once a case has shown that it is healthy.

#include "blame/diagnosis.hpp"
#include "model/settings_fwd.hpp"
#include "results/tally.hpp"

namespace fabricmark {

/// Returns the NICs whose rate the case held to a stated limit, to their ceiling, or to two other
/// hosts.
std::vector<ClearanceRecord> clear_nics(const CaseTally& tally, const Case& asked,
                                        const PathEvidence& evidence,
                                        const Conclusions& conclusions);

/// Returns a row for each known link, if the case tried them or accuses one.
std::vector<LinkVerdict> clear_links(std::int32_t case_id, const PathEvidence& evidence,
                                     const Conclusions& conclusions);

}  // namespace fabricmark
