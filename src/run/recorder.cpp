#include "run/recorder.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <utility>

#include "base/printable.hpp"
#include "base/units.hpp"
#include "cluster/head_link.hpp"
#include "cluster/launcher_environment.hpp"
#include "model/scenario.hpp"
#include "output/soak_text.hpp"
#include "output/standing_text.hpp"
#include "replay/replay.hpp"
#include "verdict/rate_search.hpp"

namespace fabricmark {
namespace {

ProgressStyle resolve(ProgressStyle style) {
  if (style != ProgressStyle::automatic) return style;
  return errors_reach_terminal() ? ProgressStyle::bar : ProgressStyle::lines;
}

}  // namespace

Recorder::Recorder(const Scenario& scenario, ResumeState state, std::unique_ptr<Report> report,
                   const std::function<void()>& keep_alive)
    : scenario_(scenario),
      header_(std::move(state.header)),
      findings_(std::move(state.findings)),
      launched_(std::move(state.launched)),
      rows_(std::move(state.rows)),
      file_(scenario.run.output, scenario.run.force || state.kept, header_, keep_alive,
            state.kept ? &*state.kept : nullptr),
      report_(std::move(report)),
      progress_(resolve(scenario.run.progress), scenario.cases) {
  report_->begin(header_);
  if (state.kept) {
    restore(state.run_progress, keep_alive);
  } else {
    file_.append(findings_);
  }
  file_.commit();
  tell_path();
}

/// A launch that breaks off before it has replaced an earlier result is begun again, not resumed.
void Recorder::tell_path() const {
  if (file_.earlier_path().empty()) tell_head(HeadEvent::recording, path());
}

/// Scripts read the verdict from the path that they gave, so any finished run must be there.
void Recorder::settle_earlier_result(bool finished) {
  const auto earlier = file_.earlier_path();
  if (earlier.empty()) return;
  if (finished && scenario_.cases.empty()) return file_.replace_earlier();
  if (const auto kept = finished ? file_.move_earlier_aside() : earlier; !kept.empty())
    print_line(stderr, "fabricmark: note: no window carried data, so the earlier result {} in {}",
               finished ? "is kept" : "stays", kept);
}

void Recorder::add_findings(const std::vector<Finding>& findings) {
  file_.append(findings);
  findings_.insert(findings_.end(), findings.begin(), findings.end());
}

/// The stored cases pass through here as if they had just run.
void Recorder::restore(const RunProgress& run_progress, const std::function<void()>& keep_alive) {
  struct Restorer final : Report {
    std::function<void(const CaseTally&, const Judgement&)> take;
    std::function<void(const CaseTally&)> take_window;
    bool judges() const override { return true; }
    void add_soak_window(const CaseTally& alone) override { take_window(alone); }
    void add_case(const CaseTally& tally, const Judgement& judgement) override {
      take(tally, judgement);
    }
  } restorer;
  restorer.take_window = [&](const CaseTally& alone) {
    const auto id = alone.record().case_id;
    if (run_progress.done[id] != RunProgress::finished)
      follow_soak(alone, case_judge_.judge(alone, scenario_.cases[id]));
  };
  restorer.take = [&](const CaseTally& tally, const Judgement& judgement) {
    const auto id = tally.record().case_id;
    const Case& each = scenario_.cases[id];
    const bool finished = run_progress.done[id] == RunProgress::finished;
    progress_.skip(finished ? each.windows() : run_progress.done[id], traffic_time(each.window));
    if (!finished && tally.windows().empty() && tally.trials().empty()) return;
    open_.emplace(id, OpenCase{tally, finished ? std::optional(judgement) : std::nullopt});
    report_judged_cases();
  };
  ResultReader file(path());
  replay(file, header_, restorer, keep_alive);
}

Recorder::OpenCase& Recorder::open_case(std::int32_t case_id) {
  if (!open_.contains(case_id))
    open_.emplace(case_id,
                  OpenCase{CaseTally(header_, case_id, !scenario_.cases[case_id].is_soak())});
  return open_.at(case_id);
}

void Recorder::begin_window(const Case& current, const WindowKey& key) {
  const auto [window, case_id, repeat, round, trial, retest] = key;
  running_ = &current;
  tally_ = trial || retest ? &trial_tally_.emplace(header_, case_id) : &open_case(case_id).tally;
  if (current.is_soak()) soak_window_.emplace(header_, case_id);
  port_bytes_.emplace(launched_);
  ceilings_.clear();
  for (const Workload& workload : current.workloads)
    ceilings_.emplace_back(launched_, workload.settings);

  auto title = fmt::format("[{}/{}] {}", case_id + 1, scenario_.cases.size(), current.name);
  if (retest) {
    progress_.expect_another(traffic_time(current.window));
    return progress_.begin_window(fmt::format("{}, retest {}", title, retesting_->windows() + 1),
                                  traffic_time(current.window));
  }
  if (trial) {
    title += fmt::format(", trial {}", trials(case_id).size() + 1);
    progress_.expect_another(traffic_time(current.window));
  }
  if (current.window.repeat > 1 && !trial)
    title += fmt::format(", repeat {} of {}", repeat + 1, current.window.repeat);
  if (current.is_soak())
    title += fmt::format(", window {} of {}", tally_->windows().size() + 1, current.windows());
  if (current.rounds > 1) title += fmt::format(", round {} of {}", round + 1, current.rounds);
  progress_.begin_window(title, traffic_time(current.window));
}

RetestPlan Recorder::retest_plan() const {
  if (!retesting_) return {};
  RetestPlan plan = retesting_->plan();
  for (auto* paths : {&plan.traces, &plan.flows}) {
    for (KeyedPath& each : *paths)
      each = {rows_.rank_of(each.from), rows_.rank_of(each.to), each.key};
  }
  plan.gpu_groups = by_launched_rank(plan.gpu_groups);
  return plan;
}

std::vector<int> Recorder::by_launched_rank(const std::vector<int>& by_row) const {
  std::vector<int> by_rank;
  for (Rank rank = 0; rank < std::ssize(launched_) && !by_row.empty(); ++rank)
    by_rank.push_back(by_row[rows_.row_of(rank)]);
  return by_rank;
}

void Recorder::add_traces(const std::vector<TraceRecord>& traces) {
  const auto rows = rows_.renumbered(traces);
  file_.append(rows);
  retesting_->add_traces(rows);
  judge_when_retested();
}

std::vector<int> Recorder::resting_groups(const Case& current) const {
  return by_launched_rank(case_judge_.memory().resting_in(current, findings_).groups);
}

void Recorder::note_resting(std::int32_t case_id) {
  open_case(case_id).resting =
      case_judge_.memory().resting_in(scenario_.cases[case_id], findings_).names;
}

void Recorder::skip_case(std::int32_t case_id) {
  const Case& skipped = scenario_.cases[case_id];
  close_case({{case_id, Verdict::skipped, skipped.skip_reason, skipped.unsupported}, {}});
  report_judged_cases();
}

void Recorder::audit(const std::vector<FlowRecord>& flows) {
  for (const FlowRecord& flow : flows) {
    ceilings_.at(flow.workload).add_flow(flow.src, flow.dst);
    port_bytes_->add(flow, running_->workloads[flow.workload].settings);
  }
}

void Recorder::add_ceilings(std::int32_t window) {
  for (std::int32_t workload = 0; workload < std::ssize(ceilings_); ++workload) {
    auto rows = ceilings_[workload].records();
    for (CeilingRecord& row : rows) {
      row.window = window;
      row.workload = workload;
    }
    add(rows);
  }
}

void Recorder::report_judged_cases() {
  while (!open_.empty() && open_.begin()->first == reported_ && open_.begin()->second.judgement) {
    const auto done = open_.extract(open_.begin());
    const auto& [tally, judgement, resting] = done.mapped();
    case_judge_.remember(tally, scenario_.cases[done.key()], *judgement);
    classifier_.add_case(tally, *judgement);
    if (tally_ == &tally) tally_ = nullptr;
    ++reported_;
    progress_.clear();
    report_->add_case(tally, *judgement);
  }
}

void Recorder::end_trial(const WindowRecord& window) {
  const auto& workloads = scenario_.cases[window.case_id].workloads;
  const auto searching = std::ranges::find_if(
      workloads, [](const Workload& each) { return !each.settings.load.search_loss.empty(); });
  const TrialRecord trial =
      judge_trial(tally_->workloads()[searching - workloads.begin()],
                  parse_share(searching->settings.load.search_loss), offered_gbps_);
  file_.append(std::vector{trial});
  file_.commit();
  open_case(window.case_id).tally.add(trial);
  progress_.end_window();
}

Soak::Changes Recorder::follow_soak(const CaseTally& alone, const Judgement& judgement) {
  case_judge_.remember(alone, scenario_.cases[alone.record().case_id], judgement);
  if (!soak_) soak_.emplace(header_.endpoints);
  auto changes = soak_->add(alone, judgement);
  file_.append(describe_outages(changes.ended));
  return changes;
}

void Recorder::end_soak_window(const Judgement& judgement) {
  const auto changes = follow_soak(*soak_window_, judgement);
  report_->add_soak_window(*soak_window_);
  soak_window_.reset();
  file_.append(std::vector{describe_window(changes.window)});
  if (changes.begun.empty() && changes.ended.empty()) return;
  progress_.clear();
  fmt::print(stderr, "{}", describe_changes(changes));
}

Judgement Recorder::close_soak() {
  const ScopeExit forget([this] { soak_.reset(); });
  file_.append(describe_outages(soak_->open_outages()));
  return describe_soak(soak_->conclude());
}

void Recorder::store_findings(const std::vector<Finding>& findings) {
  file_.append(findings);
  for (const Finding& each : findings) {
    file_.append(each.alternative_rows);
    file_.append(each.observations);
  }
}

void Recorder::close_case(const Judgement& judgement) {
  file_.append(std::vector{judgement.verdict});
  store_findings(judgement.findings);
  file_.append(judgement.criteria);
  file_.append(judgement.impacts);
  file_.append(judgement.clearances);
  file_.append(judgement.links);
  open_case(judgement.verdict.case_id).judgement = judgement;
}

/// Saves what has come, and with it the judgement, unless blame has more to ask.
void Recorder::judge_when_retested() {
  if (retesting_ && retesting_->plan().is_empty()) {
    const Judgement judgement = retesting_->judge();
    retesting_.reset();
    file_.append(judgement.retests);
    const CaseTally& tally = open_case(judgement.verdict.case_id).tally;
    if (!soak_window_) {
      close_case(judgement);
    } else {
      end_soak_window(judgement);
      if (std::ssize(tally.windows()) == tally.record().planned_windows) close_case(close_soak());
    }
  }
  file_.commit();
  report_judged_cases();
}

void Recorder::end_window(const WindowRecord& window) {
  OpenCase& current = open_case(window.case_id);
  add_ceilings(window.window);
  std::set left_out(current.resting.begin(), current.resting.end());
  for (const Rank rank : running_->unable) {
    if (!left_out.contains(launched_[rank].host)) left_out.insert(launched_[rank].name());
  }
  for (const auto& name : left_out)
    add(std::vector{EffectiveRecord{window.window, 0, resting_key, name, "0"}});
  add(std::vector{window});
  for (const auto& workload : tally_->workloads()) {
    file_.append(std::vector{workload.windows.back()});
    file_.append(workload.window_latencies);
  }
  const bool is_worth_keeping =
      std::ranges::any_of(tally_->workloads(), &WorkloadTally::carried_data);
  if (window.trial) {
    end_trial(window);
    if (is_worth_keeping) file_.replace_earlier();
    return tell_path();
  }
  if (window.retest) {
    retesting_->add_window(*tally_);
  } else if (soak_window_ ||
             std::ssize(current.tally.windows()) == current.tally.record().planned_windows) {
    retesting_.emplace(case_judge_, soak_window_ ? *soak_window_ : current.tally,
                       scenario_.cases[window.case_id]);
  }
  progress_.end_window();
  judge_when_retested();
  if (is_worth_keeping) file_.replace_earlier();
  tell_path();
  tell_head(HeadEvent::saved, std::to_string(window.window));
}

RunJudgement Recorder::finish(const std::string& reason, bool stopped) {
  progress_.clear();
  RunJudgement run{{Verdict::incomplete, reason, "", stopped}, findings_, {}};
  try {
    if (retesting_ && soak_window_) {
      const Judgement without_more_retests = retesting_->judge();
      retesting_.reset();
      file_.append(without_more_retests.retests);
      end_soak_window(without_more_retests);
    }
    if (soak_) {
      // What a soak has found holds although it is cut short.
      const Judgement so_far = close_soak();
      store_findings(so_far.findings);
      auto& shown = open_case(so_far.verdict.case_id).judgement.emplace();
      shown.verdict.case_id = so_far.verdict.case_id;
      shown.findings = so_far.findings;
    }
    for (const auto& [id, unfinished] : open_)
      classifier_.add_case(unfinished.tally, unfinished.judgement.value_or(Judgement()));
    run = describe_run(reason.empty() ? classifier_.judge_run(scenario_.cases, findings_,
                                                              accepts_hosts(scenario_.run))
                                      : classifier_.with_verdict(run.verdict, findings_));
    file_.append(run.hosts);
    file_.append(std::vector{run.verdict});
    file_.finish();
    settle_earlier_result(reason.empty());
  } catch (const std::exception& error) {
    end_report(describe_run(classifier_.with_verdict(
        {Verdict::incomplete, reason.empty() ? error.what() : reason}, findings_)));
    throw;
  }
  end_report(run);
  return run;
}

void Recorder::end_report(const RunJudgement& run) {
  retesting_.reset();
  for (auto id = reported_; id < std::ssize(header_.cases); ++id) {
    const auto& [tally, judgement, resting] = open_case(id);
    const bool spoilt = &tally == tally_ && window_is_half_added_;
    report_->add_case(spoilt ? CaseTally(header_, id) : tally,
                      judgement.value_or(Judgement{{.case_id = id}, {}}));
    open_.erase(id);
    if (spoilt) window_is_half_added_ = false;
  }
  report_->end(run);
}

}  // namespace fabricmark
