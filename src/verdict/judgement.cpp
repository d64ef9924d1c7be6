#include "verdict/judgement.hpp"

namespace fabricmark {

void number_findings(Judgement& judgement) {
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
