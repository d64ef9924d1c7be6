#pragma once

#include "verdict/case_judge.hpp"

namespace fabricmark {

/// Explains a case's verdict by its problems and the limits that it missed, or else its findings.
std::string reason_of_case(const Judgement& judgement, const CaseProblems& problems,
                           const CaseTally& tally);

/// Gives the reason of a case that has nothing against it but these findings.
std::string reason_of_findings(const std::vector<Finding>& findings);

/// Returns the words for all that a CaseJudge decides.
CaseWording case_wording();

}  // namespace fabricmark
