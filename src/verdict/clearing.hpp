#pragma once

// What one case clears.

#include "blame/diagnosis.hpp"
#include "model/settings_fwd.hpp"
#include "results/tally.hpp"

namespace fabricmark {

/// The NICs whose rate it held to a stated limit, to their ceiling, or to two other hosts.
std::vector<ClearanceRecord> clear_nics(const CaseTally& tally, const Case& asked,
                                        const PathEvidence& evidence,
                                        const Conclusions& conclusions);

/// A row for each link that is known, if the case tried them or accuses one.
std::vector<LinkVerdict> clear_links(std::int32_t case_id, const PathEvidence& evidence,
                                     const Conclusions& conclusions);

}  // namespace fabricmark
