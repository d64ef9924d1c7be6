#include "run/run_state.hpp"

#include <fmt/core.h>

#include "cluster/launcher_environment.hpp"
#include "model/scenario.hpp"

namespace fabricmark {

RunState::RunState(const Scenario& scenario, const ResumeState& resumed,
                   std::unique_ptr<Report> output, const std::function<void()>& keep_alive)
    : accepts_hosts(fabricmark::accepts_hosts(scenario.run)),
      cases(scenario.cases),
      progress(resumed.run_progress),
      findings(resumed.findings),
      recorder(scenario.run, resumed, keep_alive),
      report(std::move(output)),
      display(scenario.run.progress, errors_reach_terminal(), cases),
      evidence(header(), scenario.run) {
  judge.remember_set_up(findings);
}

RunState::OpenCase& RunState::open_case(std::int32_t case_id) {
  if (!open.contains(case_id))
    open.emplace(case_id, OpenCase{CaseTally(header(), case_id, !cases[case_id].is_soak())});
  return open.at(case_id);
}

Step RunState::step_in(std::int32_t case_id) {
  return {.key = {.case_id = case_id},
          .unable = cases[case_id].unable,
          .search = open_case(case_id).search,
          .title = fmt::format("[{}/{}] {}", case_id + 1, cases.size(), cases[case_id].name)};
}

void RunState::add_findings(const std::vector<Finding>& more) {
  recorder.write(more);
  findings.insert(findings.end(), more.begin(), more.end());
}

void RunState::close_case(const Judgement& judgement) {
  OpenCase& closed = open_case(judgement.verdict.case_id);
  recorder.write_case(closed.tally, judgement);
  closed.judgement = judgement;
  progress.done[judgement.verdict.case_id] = RunProgress::finished;
}

void RunState::report_closed_cases() {
  while (!open.empty() && open.begin()->first == reported && open.begin()->second.judgement) {
    const OpenCase closed = std::move(open.extract(open.begin()).mapped());
    evidence.add_case(closed.tally, cases[reported], *closed.judgement, judge);
    judge.remember(closed.tally, cases[reported], *closed.judgement);
    classifier.add_case(closed.tally, *closed.judgement);
    link_health.add_case(*closed.judgement, has_a_job(cases[reported]));
    ++reported;
    display.clear();
    report->add_case(closed.tally, *closed.judgement);
  }
}

}  // namespace fabricmark
