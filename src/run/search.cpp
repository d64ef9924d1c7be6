#include <fmt/core.h>

#include "run/procedure.hpp"
#include "traffic/tuning.hpp"
#include "verdict/loss_search.hpp"

namespace fabricmark {
namespace {

class LossSearch final : public Procedure {
 public:
  LossSearch(RunState& run, std::int32_t case_id)
      : run_(run), case_id_(case_id), workload_(searching_workload(run.cases[case_id]).value()) {}

  std::optional<Step> next() override {
    RunState::OpenCase& open = run_.open_case(case_id_);
    const auto& trials = open.tally.trials();
    const SearchStep search = trials.empty()
                                  ? SearchStep{heaviest_load(settings(), typical_size(settings()))}
                                  : next_step(trials);
    open.search = search.load;
    if (search.is_result) return std::nullopt;
    Step step = run_.step_in(case_id_);
    step.key.trial = true;
    step.title += fmt::format(", trial {}", trials.size() + 1);
    step.tallies = {&trial_.emplace(run_.header(), case_id_)};
    return step;
  }

  void take(const StepResult& /*result*/) override {
    RunState::OpenCase& open = run_.open_case(case_id_);
    const TrialRecord trial = judge_trial(*trial_, trial_->workloads()[workload_],
                                          *settings().load.search_loss, open.search);
    run_.recorder.write(std::vector{trial});
    open.tally.add(trial);
  }

 private:
  const WorkloadSettings& settings() const {
    return run_.cases[case_id_].workloads[workload_].settings;
  }

  RunState& run_;
  std::int32_t case_id_;
  std::size_t workload_;
  std::optional<CaseTally> trial_;
};

}  // namespace

std::unique_ptr<Procedure> make_loss_search(RunState& run, std::int32_t case_id) {
  return std::make_unique<LossSearch>(run, case_id);
}

}  // namespace fabricmark
