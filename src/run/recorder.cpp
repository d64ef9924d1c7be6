#include "run/recorder.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include "base/units.hpp"
#include "cluster/launcher.hpp"

namespace fabricmark {
namespace {

std::string output_path(const RunSettings& settings) {
  if (!settings.output.empty()) return settings.output;
  const auto stem = format_utc(wall_now(), "fabricmark-%Y%m%d-%H%M%S");
  auto path = stem + ".h5";
  for (int number = 2; access(path.c_str(), F_OK) == 0; ++number)
    path = fmt::format("{}-{}.h5", stem, number);
  return path;
}

ProgressStyle resolve(ProgressStyle style) {
  if (style != ProgressStyle::automatic) return style;
  return errors_reach_terminal() ? ProgressStyle::bar : ProgressStyle::lines;
}

}  // namespace

Recorder::Recorder(const Scenario& scenario, RunHeader header, std::vector<Finding> findings,
                   std::unique_ptr<Report> report, std::function<void()> keep_alive)
    : scenario_(scenario),
      header_(std::move(header)),
      findings_(std::move(findings)),
      file_(output_path(scenario.run), scenario.run.force, header_, std::move(keep_alive)),
      report_(std::move(report)),
      progress_(resolve(scenario.run.progress), scenario.cases) {
  file_.append(findings_);
  file_.commit();
  report_->begin(header_);
}

void Recorder::begin_window(std::int32_t case_id, std::int32_t repeat, std::int32_t round) {
  if (repeat == 0 && round == 0) tally_.emplace(header_, case_id);
  const Case& current = scenario_.cases[case_id];
  auto title = fmt::format("[{}/{}] {}", case_id + 1, scenario_.cases.size(), current.name);
  if (current.window.repeat > 1)
    title += fmt::format(", repeat {} of {}", repeat + 1, current.window.repeat);
  if (current.rounds > 1) title += fmt::format(", round {} of {}", round + 1, current.rounds);
  progress_.begin_window(title, traffic_time(current.window));
}

void Recorder::skip_case(std::int32_t case_id) {
  const Judgement judgement{{case_id, Verdict::skipped, scenario_.cases[case_id].skip_reason}, {}};
  file_.append(std::vector{judgement.verdict});
  verdicts_.push_back(Verdict::skipped);
  progress_.clear();
  report_->add_case(CaseTally(header_, case_id), judgement);
}

void Recorder::end_window(const WindowRecord& window) {
  add(std::vector{window});
  for (const auto& workload : tally_->workloads()) {
    file_.append(std::vector{workload.windows.back()});
    file_.append(workload.window_latencies);
  }
  std::optional<Judgement> judgement;
  if (std::ssize(tally_->windows()) == tally_->record().planned_windows) {
    judgement = judge_case(*tally_, header_.endpoints);
    file_.append(std::vector{judgement->verdict});
    file_.append(judgement->findings);
  }
  file_.commit();
  progress_.end_window();
  if (!judgement) return;
  verdicts_.push_back(judgement->verdict.verdict);
  progress_.clear();
  report_->add_case(*tally_, *judgement);
}

RunVerdict Recorder::finish(const std::string& reason) {
  progress_.clear();
  const auto unsupported = std::count_if(scenario_.cases.begin(), scenario_.cases.end(),
                                         [](const Case& each) { return each.unsupported; });
  RunVerdict verdict = reason.empty() ? judge_run(verdicts_, findings_, unsupported)
                                      : RunVerdict{Verdict::incomplete, reason};
  try {
    file_.append(std::vector{verdict});
    file_.finish();
  } catch (const std::exception& error) {
    end_report({Verdict::incomplete, reason.empty() ? error.what() : reason});
    throw;
  }
  end_report(verdict);
  return verdict;
}

void Recorder::end_report(const RunVerdict& verdict) {
  for (auto id = static_cast<std::int32_t>(verdicts_.size()); id < std::ssize(header_.cases);
       ++id) {
    const bool begun = tally_ && tally_->record().case_id == id && !window_is_half_added_;
    report_->add_case(begun ? *tally_ : CaseTally(header_, id), {{.case_id = id}, {}});
  }
  report_->end(verdict, findings_);
}

}  // namespace fabricmark
