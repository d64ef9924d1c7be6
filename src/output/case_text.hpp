#pragma once

#include "verdict/case_judge.hpp"

namespace fabricmark {

/// Why a case has its verdict: its doubts and the limits that it missed, or else its findings.
std::string reason_of_case(const Judgement& judgement, const CaseProblems& doubts,
                           const CaseTally& tally, const std::vector<Endpoint>& endpoints);

/// The words for all that a CaseJudge decides.
CaseWording case_wording();

}  // namespace fabricmark
