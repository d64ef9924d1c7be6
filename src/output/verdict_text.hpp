#pragma once

// The terminal's lines on checks, criteria, retests and findings, in the verbose report.

#include "output/finding_text.hpp"
#include "output/text_lines.hpp"

#include "verdict/judgement.hpp"

namespace fabricmark {

/// Makes a table with a row for each check, or nothing if there are none.
std::string describe_checks(const std::vector<CheckRecord>& checks);

void print_judgement(const TextLines& lines, const CaseTally& tally, const Judgement& judgement);
void print_findings(const TextLines& lines, const std::vector<Finding>& findings);

/// Gathers what a run's last lines repeat: the impacts, and the parts that were named.
class RunSummaryText {
 public:
  void add_case(const CaseTally& tally, const Judgement& judgement);
  std::string finish(const RunJudgement& run, const RunHeader& header);

 private:
  void add(const Finding& finding);

  std::vector<Strings> impacts_;
  /// Each headline has its worst severity here, in the order in which they first came.
  std::vector<std::pair<Verdict, std::string>> named_;
  std::map<std::string, std::size_t> place_in_named_;
};

}  // namespace fabricmark
