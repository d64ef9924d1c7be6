#include <algorithm>

#include "placement/unable_ranks.hpp"
#include "run/procedure.hpp"
#include "verdict/blame_parameters.hpp"

namespace fabricmark {
namespace {

class CaseSequence final : public Procedure {
 public:
  CaseSequence(RunState& run, Messenger& messenger, const Placement& placement)
      : run_(run), messenger_(messenger), placement_(placement) {
    for (std::int32_t id = 0; id < std::ssize(run.cases); ++id)
      procedures_.push_back(run.cases[id].is_soak() ? make_soak(run, id) : make_repeats(run, id));
  }

  void take(const StepResult& result) override { active_->take(result); }
  void restore(const CaseTally& window) override {
    procedures_.at(window.record().case_id)->restore(window);
  }
  void cut_short() override {
    for (const auto& each : procedures_) each->cut_short();
  }

  std::optional<Step> next() override {
    const auto& cases = run_.cases;
    const auto& done = run_.progress.done;
    while (first_ < std::ssize(cases)) {
      auto end = first_ + 1;
      while (end < std::ssize(cases) && cases[end].comparison == first_) ++end;
      for (; unprepared_ < end; ++unprepared_) {
        if (auto trial = prepare(unprepared_)) return trial;
      }
      std::optional<std::int32_t> turn;
      const auto repeats_done = [&](std::int32_t id) { return done[id] / cases[id].rounds; };
      for (auto id = first_; id < end; ++id) {
        if (!run_.progress.is_finished(id) && (!turn || repeats_done(id) < repeats_done(*turn)))
          turn = id;
      }
      if (turn) return next_of(*procedures_[*turn]);
      leave_out_hung_nics(end);
      first_ = end;
    }
    return std::nullopt;
  }

 private:
  std::optional<Step> next_of(Procedure& procedure) {
    active_ = &procedure;
    return procedure.next();
  }

  /// Returns the trials of the case's search one by one. After that the case is ready, or skipped.
  std::optional<Step> prepare(std::int32_t case_id) {
    const Case& asked = run_.cases[case_id];
    if (run_.progress.is_finished(case_id)) return std::nullopt;
    if (asked.skipped()) {
      run_.close_case({{case_id, Verdict::skipped, asked.skip_reason, asked.unsupported}, {}});
      run_.report_closed_cases();
      return std::nullopt;
    }
    if (searching_workload(asked)) {
      if (!search_) search_ = make_loss_search(run_, case_id);
      if (auto trial = next_of(*search_)) return trial;
      search_.reset();
    }
    // A soak must see whether a part recovers.
    if (!asked.is_soak() && (run_.accepts_hosts || is_retested(asked)))
      leave_out_faulty_parts(case_id);
    return std::nullopt;
  }

  /// The parts that earlier cases have accused are left out, unless no traffic would be left.
  void leave_out_faulty_parts(std::int32_t case_id) {
    const Case& asked = run_.cases[case_id];
    const EndpointTable& table = *placement_.table;
    ExcludedParts resting = run_.judge.memory().resting_in(asked, run_.findings);
    if (resting.groups.empty()) return;
    resting.groups = run_.recorder.ranks().by_rank(resting.groups);
    if (has_traffic(table, asked, without_unable(resting.groups, asked, table)))
      run_.open_case(case_id).resting = std::move(resting);
  }

  void leave_out_hung_nics(std::int32_t next_case) {
    if (run_.hung.empty()) return;
    std::ranges::sort(run_.hung, {}, &UnfitRank::rank);
    std::vector<UnfitRank> later;
    for (UnfitRank& each : run_.hung) {
      for (each.case_id = next_case; each.case_id < run_.cases.size(); ++each.case_id) {
        if (!run_.cases[each.case_id].skipped()) later.push_back(each);
      }
      each.case_id = next_case - 1;
    }
    auto findings = findings_of_unfit(std::exchange(run_.hung, {}), *placement_.table, run_.cases);
    // It may have hung before the run began, too.
    const auto key_of = [](const Finding& each) {
      return std::tie(each.kind, each.host, each.device);
    };
    std::erase_if(findings, [&](const Finding& each) {
      return std::ranges::count(placement_.findings, key_of(each), key_of) > 0;
    });
    run_.add_findings(findings);
    leave_out_unfit(messenger_, *placement_.table, later, run_.cases);
  }

  RunState& run_;
  Messenger& messenger_;
  const Placement& placement_;
  /// Each case has one procedure.
  std::vector<std::unique_ptr<Procedure>> procedures_;
  std::unique_ptr<Procedure> search_;
  /// The procedure that gave the last step.
  Procedure* active_ = nullptr;
  /// The first case of the present comparison, and the first that is not yet prepared.
  std::int32_t first_ = 0;
  std::int32_t unprepared_ = 0;
};

}  // namespace

std::unique_ptr<Procedure> make_case_sequence(RunState& run, Messenger& messenger,
                                              const Placement& placement) {
  return std::make_unique<CaseSequence>(run, messenger, placement);
}

}  // namespace fabricmark
