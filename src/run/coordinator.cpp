#include "run/coordinator.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <utility>

#include "cluster/head_link.hpp"
#include "model/scenario.hpp"
#include "output/figures.hpp"
#include "output/link_health_text.hpp"
#include "output/standing_text.hpp"
#include "replay/replay.hpp"
#include "verdict/blame_parameters.hpp"

namespace fabricmark {
namespace {

/// A case that only times its operations moves next to no data.
std::string describe_live_rate(const LiveRate::Total& total, const Case& running) {
  const bool moves_data = std::ranges::any_of(running.workloads, [](const Workload& each) {
    return each.settings.measure == Measure::bandwidth;
  });
  return (moves_data ? format_gbps(total.gbps) : format_mops(total.mops)) + " in all";
}

}  // namespace

Coordinator::Coordinator(Messenger& messenger, const Scenario& scenario, const Placement& placement,
                         const ResumeState& resumed, std::unique_ptr<Report> report,
                         const std::function<void()>& keep_alive)
    : run_(scenario, resumed, std::move(report), keep_alive),
      sequence_(make_case_sequence(run_, messenger, placement)) {
  if (scenario.run.discovers()) sequence_ = with_port_readings(run_, std::move(sequence_));
  if (resumed.run_progress.windows > 0) run_.add_link_rows(resumed.earlier->read<PortRecord>());
  run_.report->begin(run_.header());
  if (resumed.kept) restore(keep_alive);
  run_.recorder.save();
  run_.recorder.publish(false);
}

/// The stored cases pass through here as if they had just run.
void Coordinator::restore(const std::function<void()>& keep_alive) {
  struct Restorer final : Report {
    Restorer(RunState& state, Procedure& procedures) : run(state), sequence(procedures) {}
    bool judges() const override { return true; }
    void add_soak_window(const CaseTally& alone) override {
      if (!run.progress.is_finished(alone.record().case_id)) sequence.restore(alone);
    }
    void add_case(const CaseTally& tally, const Judgement& judgement) override {
      const auto id = tally.record().case_id;
      const bool finished = run.progress.is_finished(id);
      run.display.skip(finished ? run.cases[id].windows() : run.progress.done[id],
                       traffic_time(run.cases[id].window));
      if (!finished && tally.windows().empty() && tally.trials().empty()) return;
      run.open.emplace(
          id, RunState::OpenCase{tally, finished ? std::optional(judgement) : std::nullopt});
      run.report_closed_cases();
    }
    RunState& run;
    Procedure& sequence;
  } restorer(run_, *sequence_);
  ResultReader file(path());
  replay(file, run_.header(), restorer, keep_alive);
}

Step Coordinator::next_step(const std::vector<UnfitRank>& hung) {
  run_.hung.insert(run_.hung.end(), hung.begin(), hung.end());
  Step step = sequence_->next().value_or(Step{Step::Kind::end_of_run});
  step.key.window = run_.progress.windows;
  return step;
}

RowSink& Coordinator::begin_window(const Step& step, const Case& running) {
  ++run_.progress.windows;
  auto title = step.title;
  if (running.rounds > 1 && !step.key.retest)
    title += fmt::format(", round {} of {}", step.key.round + 1, running.rounds);
  // The last window's rate stands until this one has its own, if both carry the same traffic.
  const bool is_planned = !step.key.trial && !step.key.retest;
  const auto shown_case = is_planned ? std::optional(step.key.case_id) : std::nullopt;
  if (std::exchange(shown_case_, shown_case) != shown_case || !is_planned)
    run_.display.set_rate("");
  // A soak's retests come again and again.
  const Case& planned = run_.cases[step.key.case_id];
  const bool is_open_ended = step.key.trial || (planned.is_soak() && is_retested(planned));
  run_.display.begin_window(title,
                            {traffic_time(running.window), is_planned,
                             is_open_ended ? std::nullopt : std::optional(step.retests_left)});
  RowSink& sink = sink_.emplace(run_.recorder.open_window(
      running, step.tallies, [&](const WindowRecord& window) { end_window(step, window); }));
  sink.on_rate([&](const LiveRate::Total& total) {
    run_.display.set_rate(describe_live_rate(total, running));
  });
  return sink;
}

void Coordinator::end_window(const Step& step, const WindowRecord& window) {
  const Strings& faulty = run_.open_case(window.case_id).resting.names;
  std::set left_out(faulty.begin(), faulty.end());
  for (const Rank rank : step.unable) {
    const Endpoint& unable = run_.recorder.launched()[rank];
    if (!left_out.contains(unable.host)) left_out.insert(unable.name());
  }
  for (const auto& name : left_out)
    sink_->add(std::vector{EffectiveRecord{window.window, 0, resting_key, name, "0"}});
  sink_->add(std::vector{window});
  bool carried_data = false;
  for (const WorkloadTally& workload : step.tallies[0]->workloads()) {
    run_.recorder.write(std::vector{workload.windows.back()});
    run_.recorder.write(workload.window_latencies);
    carried_data = carried_data || workload.carried_data;
  }
  take({});
  run_.recorder.publish(carried_data);
  if (!window.trial) tell_head(HeadEvent::saved, std::to_string(window.window));
}

void Coordinator::take_traces(std::vector<TraceRecord> traces) {
  for (TraceRecord& each : traces) each.window = run_.progress.windows - 1;
  const StepResult result{run_.recorder.ranks().renumbered(std::move(traces))};
  run_.recorder.write(result.traces);
  take(result);
}

void Coordinator::take(const StepResult& result) {
  sequence_->take(result);
  run_.recorder.save();
  run_.report_closed_cases();
}

RunJudgement Coordinator::finish(const std::vector<Finding>& lost, const std::string& reason,
                                 bool stopped) {
  run_.add_findings(lost);
  run_.display.clear();
  HostClassifier& classifier = run_.classifier;
  LinkHealth& links = run_.link_health;
  RunJudgement run;
  try {
    sequence_->cut_short();
    for (const auto& [id, unfinished] : run_.open) {
      classifier.add_case(unfinished.tally, unfinished.judgement.value_or(Judgement()));
      if (!unfinished.judgement) continue;
      links.add_case(*unfinished.judgement, has_a_job(run_.cases[id]));
      run_.evidence.add_case(unfinished.tally, run_.cases[id], *unfinished.judgement, run_.judge);
    }
    run_.add_findings(describe_link_faults(links.find_faults(run_.findings), run_.header()));
    run = describe_run(
        reason.empty()
            ? classifier.judge_run(run_.cases, run_.findings, run_.accepts_hosts)
            : classifier.with_verdict({Verdict::incomplete, reason, "", stopped}, run_.findings));
    run.links = links.judge_trunks(run_.findings);
    run.ports = links.coverage();
    const RunEvidence evidence = run_.evidence.finish(run, links);
    run_.recorder.write(evidence.parts);
    run_.recorder.write(evidence.objections);
    run_.recorder.write(evidence.passes);
    run_.recorder.finish(run, reason.empty());
  } catch (const std::exception& error) {
    end_report(describe_run(classifier.with_verdict(
        {Verdict::incomplete, reason.empty() ? error.what() : reason}, run_.findings)));
    throw;
  }
  end_report(run);
  return run;
}

void Coordinator::end_report(const RunJudgement& run) {
  for (auto id = run_.reported; id < std::ssize(run_.cases); ++id) {
    const RunState::OpenCase& left = run_.open_case(id);
    const bool is_spoilt = sink_ && sink_->has_half_filled(left.tally);
    run_.report->add_case(is_spoilt ? CaseTally(run_.header(), id) : left.tally,
                          left.judgement.value_or(Judgement{{.case_id = id}, {}}));
  }
  // The head ends a retest with the sign-off of all its runs.
  if (run_.header().retest.is_empty()) run_.report->end(run);
}

}  // namespace fabricmark
