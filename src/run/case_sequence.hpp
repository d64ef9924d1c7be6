#pragma once

#include "placement/unfit_nics.hpp"
#include "run/procedure.hpp"

namespace fabricmark {

/// Runs all cases in order, each by its own procedure. The arms of a comparison take turns, one
/// repeat each, so that a drift of the machine falls on all alike.
class CaseSequence final : public Procedure {
 public:
  /// All three must outlive it.
  CaseSequence(RunState& run, Messenger& messenger, const Placement& placement, bool accepts_hosts);

  /// Notes NICs whose drivers have hung. They are left out once the present comparison has ended.
  void add_hung(const std::vector<UnfitRank>& hung) {
    hung_.insert(hung_.end(), hung.begin(), hung.end());
  }

  std::optional<Step> next() override;
  void take(const StepResult& result) override { active_->take(result); }
  void restore(const CaseTally& window) override {
    procedures_.at(window.record().case_id)->restore(window);
  }
  void cut_short() override {
    for (const auto& each : procedures_) each->cut_short();
  }

 private:
  std::optional<Step> next_of(Procedure& procedure);
  std::optional<Step> prepare(std::int32_t case_id);
  void leave_out_faulty_parts(std::int32_t case_id);
  void leave_out_hung_nics(std::int32_t next_case);

  RunState& run_;
  Messenger& messenger_;
  const Placement& placement_;
  bool accepts_hosts_;
  /// There is one for each case.
  std::vector<std::unique_ptr<Procedure>> procedures_;
  std::unique_ptr<Procedure> search_;
  /// The procedure that gave the last step.
  Procedure* active_ = nullptr;
  /// The first case of the present comparison, and the first that is not yet prepared.
  std::int32_t first_ = 0;
  std::int32_t unprepared_ = 0;
  std::vector<UnfitRank> hung_;
};

}  // namespace fabricmark
