#include "run/recorder.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <utility>

#include "base/units.hpp"
#include "cluster/head_link.hpp"
#include "cluster/launcher.hpp"
#include "model/scenario.hpp"
#include "run/replay.hpp"
#include "verdict/rate_search.hpp"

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

Recorder::Recorder(const Scenario& scenario, Outset outset, std::unique_ptr<Report> report,
                   const std::function<void()>& keep_alive)
    : scenario_(scenario),
      header_(std::move(outset.header)),
      findings_(std::move(outset.findings)),
      launched_(std::move(outset.launched)),
      rows_(std::move(outset.rows)),
      file_(output_path(scenario.run), scenario.run.force || outset.kept, header_, keep_alive,
            outset.kept ? &*outset.kept : nullptr),
      report_(std::move(report)),
      progress_(resolve(scenario.run.progress), scenario.cases) {
  report_->begin(header_);
  if (outset.kept) {
    restore(outset.headway, keep_alive);
  } else {
    file_.append(findings_);
  }
  file_.commit();
  tell_head(News::recording, path());
}

void Recorder::add_findings(const std::vector<Finding>& findings) {
  file_.append(findings);
  findings_.insert(findings_.end(), findings.begin(), findings.end());
}

/// The stored cases pass through here as if they had just run.
void Recorder::restore(const Headway& headway, const std::function<void()>& keep_alive) {
  struct Restorer final : Report {
    std::function<void(const CaseTally&, const Judgement&)> take;
    void add_case(const CaseTally& tally, const Judgement& judgement) override {
      take(tally, judgement);
    }
  } restorer;
  std::optional<std::int32_t> soaking;
  restorer.take = [&](const CaseTally& tally, const Judgement& judgement) {
    const auto id = tally.record().case_id;
    const Case& each = scenario_.cases[id];
    const bool finished = headway.done[id] == Headway::finished;
    progress_.skip(finished ? each.windows() : headway.done[id], traffic_time(each.window));
    if (!finished && tally.windows().empty() && tally.trials().empty()) return;
    open_.emplace(id, OpenCase{tally, finished ? std::optional(judgement) : std::nullopt});
    if (!finished && each.is_soak()) soaking = id;
    report_judged_cases();
  };
  ResultReader file(path());
  replay(file, header_, restorer, keep_alive);
  if (soaking)
    replay_windows(
        file, header_, *soaking, [this](const CaseTally& alone) { follow_soak(alone); },
        keep_alive);
}

Recorder::OpenCase& Recorder::open_case(std::int32_t case_id) {
  if (!open_.contains(case_id)) open_.emplace(case_id, OpenCase{CaseTally(header_, case_id)});
  return open_.at(case_id);
}

void Recorder::begin_window(const Case& current, const WindowKey& key) {
  const auto [window, case_id, repeat, round, trial, retest] = key;
  running_ = &current;
  tally_ = trial || retest ? &trial_tally_.emplace(header_, case_id) : &open_case(case_id).tally;
  if (current.is_soak()) soak_window_.emplace(header_, case_id);
  ledger_.emplace(launched_);
  ceilings_.clear();
  for (const Workload& workload : current.workloads)
    ceilings_.emplace_back(launched_, workload.settings);

  auto title = fmt::format("[{}/{}] {}", case_id + 1, scenario_.cases.size(), current.name);
  if (retest) {
    const Investigation& investigation = *open_case(case_id).investigation;
    progress_.expect_another(traffic_time(current.window));
    return progress_.begin_window(
        fmt::format("{}, retest {} of suspects ({})", title, investigation.windows() + 1,
                    counted(std::ssize(investigation.probes()), "flow")),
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

std::vector<Probe> Recorder::probes(std::int32_t case_id) const {
  const auto current = open_.find(case_id);
  if (current == open_.end() || !current->second.investigation) return {};
  auto probes = current->second.investigation->probes();
  for (Probe& probe : probes) {
    probe.from = rows_.rank_of(probe.from);
    probe.to = rows_.rank_of(probe.to);
  }
  return probes;
}

void Recorder::skip_case(std::int32_t case_id) {
  const Judgement judgement{{case_id, Verdict::skipped, scenario_.cases[case_id].skip_reason}, {}};
  file_.append(std::vector{judgement.verdict});
  open_case(case_id).judgement = judgement;
  report_judged_cases();
}

void Recorder::audit(const std::vector<FlowRecord>& flows) {
  for (const FlowRecord& flow : flows) {
    ceilings_.at(flow.workload).add_flow(flow.src, flow.dst);
    ledger_->add(flow, running_->workloads[flow.workload].settings);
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
  while (!open_.empty() && open_.begin()->first == std::ssize(verdicts_) &&
         open_.begin()->second.judgement) {
    const auto done = open_.extract(open_.begin());
    const auto& [tally, judgement, investigation] = done.mapped();
    examiner_.remember(tally, scenario_.cases[done.key()]);
    standings_.add_case(tally, *judgement);
    if (tally_ == &tally) tally_ = nullptr;
    verdicts_.push_back(judgement->verdict.verdict);
    progress_.clear();
    report_->add_case(tally, *judgement);
  }
}

void Recorder::end_trial(const WindowRecord& window) {
  const auto& workloads = scenario_.cases[window.case_id].workloads;
  const auto searching = std::ranges::find_if(
      workloads, [](const Workload& each) { return !each.settings.search_loss.empty(); });
  const TrialRecord trial =
      judge_trial(tally_->workloads()[searching - workloads.begin()],
                  parse_share(searching->settings.search_loss), offered_gbps_);
  file_.append(std::vector{trial});
  file_.commit();
  open_case(window.case_id).tally.add(trial);
  progress_.end_window();
}

Judgement Recorder::judge(const CaseTally& tally, const Investigation* investigation) const {
  return examiner_.judge(tally, scenario_.cases[tally.record().case_id], investigation);
}

/// Nullopt while the case has windows or retests to come.
std::optional<Judgement> Recorder::conclude(OpenCase& current, bool was_retest) {
  const CaseTally& tally = current.tally;
  const Case& asked = scenario_.cases[tally.record().case_id];
  if (std::ssize(tally.windows()) < tally.record().planned_windows) return std::nullopt;
  if (asked.is_soak()) return close_soak();
  if (was_retest) {
    file_.append(current.investigation->add_window(*tally_));
  } else if (is_investigated(asked)) {
    current.investigation = std::make_unique<Investigation>(tally, asked, header_.endpoints);
  }
  if (current.investigation && !current.investigation->probes().empty()) return std::nullopt;
  return judge(tally, std::exchange(current.investigation, nullptr).get());
}

Soak::Changes Recorder::follow_soak(const CaseTally& alone) {
  if (!soak_) soak_.emplace(header_.endpoints);
  auto changes = soak_->add(alone, judge(alone));
  file_.append(changes.ended);
  return changes;
}

void Recorder::end_soak_window() {
  const auto changes = follow_soak(*soak_window_);
  soak_window_.reset();
  file_.append(std::vector{changes.verdict});
  if (changes.begun.empty() && changes.ended.empty()) return;
  progress_.clear();
  fmt::print(stderr, "{}", describe_changes(changes));
}

Judgement Recorder::close_soak() {
  const ScopeExit forget([this] { soak_.reset(); });
  file_.append(soak_->open_outages());
  return soak_->conclude();
}

void Recorder::end_window(const WindowRecord& window) {
  add_ceilings(window.window);
  add(std::vector{window});
  for (const auto& workload : tally_->workloads()) {
    file_.append(std::vector{workload.windows.back()});
    file_.append(workload.window_latencies);
  }
  if (window.trial) return end_trial(window);
  const bool is_soak = soak_window_.has_value();
  if (is_soak) end_soak_window();
  const auto judgement = conclude(open_case(window.case_id), window.retest);
  if (judgement) {
    file_.append(std::vector{judgement->verdict});
    file_.append(judgement->findings);
    file_.append(judgement->criteria);
    file_.append(judgement->impacts);
  }
  file_.commit();
  tell_head(News::recording, path());
  tell_head(News::saved, std::to_string(window.window));
  progress_.end_window();
  open_case(window.case_id).judgement = judgement;
  report_judged_cases();
}

RunVerdict Recorder::finish(const std::string& reason, bool stopped) {
  progress_.clear();
  const auto unsupported = std::count_if(scenario_.cases.begin(), scenario_.cases.end(),
                                         [](const Case& each) { return each.unsupported; });
  const auto optional = std::ranges::count_if(
      scenario_.cases, [](const Case& each) { return each.skipped() && each.window.optional; });
  RunVerdict verdict = reason.empty() ? judge_run(verdicts_, findings_, unsupported, optional)
                                      : RunVerdict{Verdict::incomplete, reason, "", stopped};
  try {
    if (soak_) {
      // What a soak has found holds although it is cut short.
      const Judgement so_far = close_soak();
      file_.append(so_far.findings);
      auto& shown = open_case(so_far.verdict.case_id).judgement.emplace();
      shown.verdict.case_id = so_far.verdict.case_id;
      shown.findings = so_far.findings;
    }
    for (const auto& [id, unfinished] : open_)
      standings_.add_case(unfinished.tally, unfinished.judgement.value_or(Judgement()));
    file_.append(standings_.finish(verdict, findings_));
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
    const auto& [tally, judgement, investigation] = open_case(id);
    const bool spoilt = &tally == tally_ && window_is_half_added_;
    report_->add_case(spoilt ? CaseTally(header_, id) : tally,
                      judgement.value_or(Judgement{{.case_id = id}, {}}));
    open_.erase(id);
    if (spoilt) window_is_half_added_ = false;
  }
  report_->end(verdict, findings_);
}

}  // namespace fabricmark
