#include <fmt/core.h>

#include "run/retests.hpp"

namespace fabricmark {
namespace {

class Repeats final : public Procedure {
 public:
  Repeats(RunState& run, std::int32_t case_id) : run_(run), case_id_(case_id) {}

  std::optional<Step> next() override {
    return retests_ ? retests_->next() : planned_window(run_, case_id_);
  }

  void take(const StepResult& result) override {
    auto& done = run_.progress.done[case_id_];
    if (retests_) {
      retests_->take(result);
    } else if (done + 1 < run_.cases[case_id_].windows()) {
      ++done;
    } else {
      retests_.emplace(run_, run_.open_case(case_id_).tally);
    }
    if (!retests_ || !retests_->is_finished()) return;
    run_.close_case(retests_->conclude());
    retests_.reset();
  }

 private:
  RunState& run_;
  std::int32_t case_id_;
  std::optional<Retests> retests_;
};

}  // namespace

std::unique_ptr<Procedure> make_repeats(RunState& run, std::int32_t case_id) {
  return std::make_unique<Repeats>(run, case_id);
}

std::optional<Step> planned_window(RunState& run, std::int32_t case_id) {
  const Case& asked = run.cases[case_id];
  const auto done = run.progress.done[case_id];
  if (done == RunProgress::finished) return std::nullopt;
  Step step = run.step_in(case_id);
  step.key.repeat = static_cast<std::int32_t>(done / asked.rounds);
  step.key.round = static_cast<std::int32_t>(done % asked.rounds);
  step.flows.groups = run.open_case(case_id).resting.groups;
  step.tallies = {&run.open_case(case_id).tally};
  if (asked.window.repeat > 1)
    step.title += fmt::format(", repeat {} of {}", step.key.repeat + 1, asked.window.repeat);
  if (asked.is_soak()) step.title += fmt::format(", window {} of {}", done + 1, asked.windows());
  return step;
}

}  // namespace fabricmark
