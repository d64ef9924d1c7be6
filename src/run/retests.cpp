#include "run/retests.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "transport/transport_info.hpp"

namespace fabricmark {

std::optional<Step> Retests::next() {
  if (is_finished()) return std::nullopt;
  const RetestPlan& plan = blame_.plan();
  const EndpointRowMap& ranks = run_.recorder.ranks();
  Step step = run_.step_in(case_id_);
  if (plan.reads_tables) {
    step.kind = Step::Kind::read_tables;
    return step;
  }
  if (!plan.traces.empty()) {
    step.kind = Step::Kind::trace;
    step.traces = ranks.with_ranks(plan.traces);
    return step;
  }
  step.key.retest = true;
  step.retest = {plan.traffic, plan.duration, plan.warmup, plan.gbps};
  step.flows = {ranks.with_ranks(plan.flows), ranks.by_rank(plan.gpu_groups)};
  // The data of a read comes from its target.
  const WorkloadSettings& settings = run_.cases[case_id_].workloads[0].settings;
  if (settings.mix.empty() && settings.op == Operation::read) {
    for (KeyedPath& each : step.flows.exact)
      each = {each.to, each.from,
              each.key.reversed(transport_info(settings.transport).uses_rdma_port())};
  }
  step.title += fmt::format(", retest {}", blame_.windows() + 1);
  step.retests_left =
      std::max<std::int64_t>(run_.cases[case_id_].window.retests - blame_.windows() - 1, 0);
  step.tallies = {&window_.emplace(run_.header(), case_id_)};
  return step;
}

void Retests::take(const StepResult& result) {
  if (blame_.plan().reads_tables)
    return run_.recorder.write(blame_.add_tables(result.fabric, run_.progress.windows - 1));
  if (blame_.plan().traces.empty()) return blame_.add_window(*window_);
  blame_.add_traces(result.traces);
}

Judgement Retests::conclude() {
  Judgement judgement = blame_.judge();
  run_.recorder.write(judgement.retests);
  return judgement;
}

}  // namespace fabricmark
