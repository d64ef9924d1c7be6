#pragma once

#include "blame/diagnosis.hpp"
#include "model/settings_fwd.hpp"
#include "results/tally.hpp"

namespace fabricmark {

/// Names the part and its fault, as in "gpu017:mlx5_4 is slow (rx)" or "rail 3 is unreachable".
std::string headline(const Finding& finding);

/// Counts findings like this one, as in "37 NICs are slow".
std::string headline_of_many(const Finding& finding, std::int64_t count);
/// Gives ", suspected" or ", ambiguous" for a finding that proves nothing, and else nothing.
std::string doubt_about(const Finding& finding);
/// Adds the retest that follows a repair.
std::string with_retest(const std::string& repair);
/// Gives the finding's next step. That of a faulty part ends with the retest after its repair.
std::string next_step_of(const Finding& finding);

/// Writes a finding's evidence, next step and reproduction. Every count in them is taken from its
/// `observations`, which are stored beside it.
void describe_diagnosis(Finding& finding, const Diagnosis& diagnosis, const Fabric& fabric,
                        const Case& asked, const CaseTally& tally);

}  // namespace fabricmark
