#pragma once

#include "model/link_health.hpp"
#include "model/link_rate_record.hpp"
#include "results/tally.hpp"

namespace fabricmark {

/// All that was concluded of one case, as rows of the tables under `verdicts/`.
struct Judgement {
  CaseVerdict verdict;
  std::vector<Finding> findings;
  std::vector<CriterionRecord> criteria{};
  std::vector<RetestRecord> retests{};
  std::vector<ImpactRecord> impacts{};
  std::vector<ClearanceRecord> clearances{};
  std::vector<LinkVerdict> links{};
  std::vector<LinkRateRecord> link_rates{};
};

struct RunJudgement {
  RunVerdict verdict;
  /// These findings are about the run as a whole.
  std::vector<Finding> findings;
  std::vector<HostVerdict> hosts;
  /// These rest on the ports' counters over the whole run.
  std::vector<LinkVerdict> links{};
  /// This is empty if there was no port to read.
  std::optional<PortCoverage> ports{};
};

/// Gives the findings their numbers, and their rows the case and number that they belong to.
inline void number_findings(Judgement& judgement) {
  std::int32_t number = 0;
  for (Finding& finding : judgement.findings) {
    finding.number = number++;
    const auto tie_rows = [&](auto& rows) {
      for (auto& row : rows) {
        row.case_id = judgement.verdict.case_id;
        row.finding = finding.number;
      }
    };
    tie_rows(finding.alternative_rows);
    tie_rows(finding.observations);
  }
}

}  // namespace fabricmark
