#pragma once

// Finds how fast a healthy flow is, from the flows of a case and its retests.

#include "blame/assessment.hpp"

namespace fabricmark {

/// A faster flow has a higher score. It is NaN for a flow whose speed says nothing.
double score_of_flow(const BlameParameters& parameters, const Observation& observed);

bool is_between_known_switches(const Fabric& fabric, const Observation& observed);

/// Fills in the usual scores, and whether hosts limit their NICs. Returns the noise of the scores.
double find_usual_scores(const Fabric& fabric, const BlameParameters& parameters,
                         Assessments& assessments);

}  // namespace fabricmark
