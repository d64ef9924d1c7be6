#pragma once

#include "output/case_text.hpp"
#include "output/progress.hpp"
#include "output/report.hpp"
#include "placement/unfit_nics.hpp"
#include "run/recorder.hpp"
#include "run/step.hpp"
#include "signoff/evidence_log.hpp"
#include "verdict/case_judge.hpp"
#include "verdict/host_classifier.hpp"
#include "verdict/link_health.hpp"

namespace fabricmark {

/// What rank 0 has learnt since the run began. The procedures share it.
struct RunState {
  /// A case that is not yet printed. Those of a comparison are open side by side.
  struct OpenCase {
    CaseTally tally;
    std::optional<Judgement> judgement{};
    /// The load that its search has come to.
    SearchLoad search{};
    /// The faulty parts that are left out of it. Its `groups` go by this launch's ranks.
    ExcludedParts resting{};
  };

  RunState(const Scenario& scenario, const ResumeState& resumed, std::unique_ptr<Report> output,
           const std::function<void()>& keep_alive);

  const RunHeader& header() const { return recorder.header(); }
  OpenCase& open_case(std::int32_t case_id);
  /// Returns a window of that case, for a procedure to complete.
  Step step_in(std::int32_t case_id);
  /// Adds findings about the run as a whole.
  void add_findings(const std::vector<Finding>& more);
  /// Adds rows of the ports' counts or of their modules.
  void add_link_rows(const auto& rows) {
    recorder.write(rows);
    link_health.add(rows);
  }
  void close_case(const Judgement& judgement);
  /// Prints the closed cases whose turn has come.
  void report_closed_cases();

  bool accepts_hosts;
  /// The planned cases, less the NICs whose drivers have hung since.
  std::vector<Case> cases;
  /// These NICs have hung, and are left out of `cases` once the present comparison has ended.
  std::vector<UnfitRank> hung;
  RunProgress progress;
  /// These are about the run as a whole.
  std::vector<Finding> findings;
  Recorder recorder;
  std::unique_ptr<Report> report;
  ProgressDisplay display;
  CaseJudge judge{header(), case_wording()};
  HostClassifier classifier{header()};
  LinkHealth link_health{header()};
  EvidenceLog evidence;
  std::map<std::int32_t, OpenCase> open;
  /// How many cases have been printed.
  std::int32_t reported = 0;
};

}  // namespace fabricmark
