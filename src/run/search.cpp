#include <fmt/core.h>

#include "base/units.hpp"
#include "run/procedure.hpp"
#include "traffic/tuning.hpp"
#include "verdict/rate_search.hpp"

namespace fabricmark {
namespace {

class RateSearch final : public Procedure {
 public:
  RateSearch(RunState& run, std::int32_t case_id)
      : run_(run), case_id_(case_id), workload_(searching_workload(run.cases[case_id]).value()) {}

  std::optional<Step> next() override {
    RunState::OpenCase& open = run_.open_case(case_id_);
    const auto& trials = open.tally.trials();
    const SearchStep search = trials.empty() ? SearchStep{highest_gbps()} : next_step(trials);
    open.search.gbps = search.gbps;
    if (search.is_result) return std::nullopt;
    Step step = run_.step_in(case_id_);
    step.key.trial = true;
    step.title += fmt::format(", trial {}", trials.size() + 1);
    step.tallies = {&trial_.emplace(run_.header(), case_id_)};
    return step;
  }

  void take(const StepResult& /*result*/) override {
    RunState::OpenCase& open = run_.open_case(case_id_);
    const TrialRecord trial =
        judge_trial(trial_->workloads()[workload_], *settings().load.search_loss, open.search.gbps);
    run_.recorder.write(std::vector{trial});
    open.tally.add(trial);
  }

 private:
  const WorkloadSettings& settings() const {
    return run_.cases[case_id_].workloads[workload_].settings;
  }

  /// The workload's own rate, if it has one, bounds the search.
  std::optional<double> highest_gbps() const {
    if (!settings().load.rate) return std::nullopt;
    const auto size = static_cast<double>(typical_size(settings()));
    return settings().load.rate->operations_per_second(size) * size * 8 / 1e9;
  }

  RunState& run_;
  std::int32_t case_id_;
  std::size_t workload_;
  std::optional<CaseTally> trial_;
};

}  // namespace

std::unique_ptr<Procedure> make_rate_search(RunState& run, std::int32_t case_id) {
  return std::make_unique<RateSearch>(run, case_id);
}

}  // namespace fabricmark
