#pragma once

// The first line and the last lines of a run, which the short and the verbose report share.

#include "output/conclusion_text.hpp"
#include "verdict/clearing.hpp"
#include "verdict/judgement.hpp"

namespace fabricmark {

std::string title_of_run(const RunHeader& header);

/// Whether the case was neither skipped nor finished a window.
bool has_no_row(const CaseTally& tally, const Judgement& judgement);

class RunEnding {
 public:
  void add_case(const CaseTally& tally, const Judgement& judgement);
  /// Prints the ports, the links, the hosts and the verdict. It does not say again why a host is
  /// not cleared if a finding with its next step is `printed` above.
  void print(const Screen& screen, const RunJudgement& run, const RunHeader& header,
             const std::set<std::string>& printed = {}) const;

 private:
  LinkCoverage links_;
  std::int64_t cases_not_run_ = 0;
  bool judged_hosts_ = false;
};

}  // namespace fabricmark
