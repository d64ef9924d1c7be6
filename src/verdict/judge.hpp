#pragma once

#include "verdict/tally.hpp"

namespace fabricmark {

struct Judgement {
  CaseVerdict verdict;
  std::vector<Finding> findings;
  std::vector<CriterionRecord> criteria{};
  std::vector<RetestRecord> retests{};
  std::vector<ImpactRecord> impacts{};
  std::vector<ClearanceRecord> clearances{};
  std::vector<LinkVerdict> links{};
};

struct RunJudgement {
  RunVerdict verdict;
  /// Those about the run as a whole.
  std::vector<Finding> findings;
  std::vector<HostVerdict> hosts;
};

/// Gives the findings their numbers, and their rows the case and number that they belong to.
void number_findings(Judgement& judgement);

/// A case fails if a flow failed. It warns if a figure is missing or cannot be true, if a NIC
/// raised an event, if a generator could not hold its rate, or if the ranks cannot prove that all
/// of the window was under load. Doubts about figures are left out unless `figures_count`.
Judgement judge_case(const CaseTally& tally, const std::vector<Endpoint>& endpoints,
                     bool figures_count = true);

}  // namespace fabricmark
