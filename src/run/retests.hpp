#pragma once

#include "run/procedure.hpp"
#include "verdict/retest_driver.hpp"

namespace fabricmark {

/// Runs the traces and retests that blame asks for after a case, or after one window of a soak.
class Retests final : public Procedure {
 public:
  /// `tally` must outlive it, and gains the traces and retests.
  Retests(RunState& run, CaseTally& tally)
      : run_(run),
        case_id_(tally.record().case_id),
        blame_(run.judge, tally, run.cases[case_id_]) {}

  std::optional<Step> next() override;
  void take(const StepResult& result) override;

  bool is_finished() const { return blame_.plan().is_empty(); }
  /// Judges by the retests that have run, and writes their rows.
  Judgement conclude();

 private:
  RunState& run_;
  std::int32_t case_id_;
  RetestDriver blame_;
  std::optional<CaseTally> window_;
};

}  // namespace fabricmark
