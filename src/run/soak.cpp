#include "verdict/soak.hpp"

#include <fmt/core.h>

#include "output/soak_text.hpp"
#include "run/retests.hpp"

namespace fabricmark {
namespace {

class SoakWindows final : public Procedure {
 public:
  SoakWindows(RunState& run, std::int32_t case_id) : run_(run), case_id_(case_id) {}

  std::optional<Step> next() override {
    if (retests_) return retests_->next();
    auto step = planned_window(run_, case_id_);
    if (!step) return step;
    step->tallies.push_back(&window_.emplace(run_.header(), case_id_));
    step->key.is_followed = run_.progress.done[case_id_] + 1 < asked().windows();
    return step;
  }

  void take(const StepResult& result) override {
    if (retests_) {
      retests_->take(result);
    } else {
      retests_.emplace(run_, *window_);
    }
    if (!retests_->is_finished()) return;
    judge_window();
    if (++run_.progress.done[case_id_] == asked().windows()) run_.close_case(conclude());
  }

  void restore(const CaseTally& window) override {
    follow(window, run_.judge.judge(window, asked()));
  }

  void cut_short() override {
    if (retests_) judge_window();
    if (!soak_) return;
    Judgement& shown = run_.open_case(case_id_).judgement.emplace();
    shown.verdict.case_id = case_id_;
    shown.findings = conclude().findings;
    run_.recorder.write_findings(shown.findings);
  }

 private:
  const Case& asked() const { return run_.cases[case_id_]; }

  Soak::Changes follow(const CaseTally& window, const Judgement& judgement) {
    run_.judge.remember(window, asked(), judgement);
    if (!soak_) soak_.emplace(run_.header().endpoints);
    auto changes = soak_->add(window, judgement);
    run_.recorder.write(describe_outages(changes.ended));
    return changes;
  }

  void judge_window() {
    const Judgement judgement = retests_->conclude();
    retests_.reset();
    const auto changes = follow(*window_, judgement);
    run_.report->add_soak_window(*window_);
    window_.reset();
    run_.recorder.write(std::vector{describe_window(changes.window)});
    if (changes.begun.empty() && changes.ended.empty()) return;
    run_.display.clear();
    fmt::print(stderr, "{}", describe_changes(changes));
  }

  Judgement conclude() {
    const ScopeExit forget([this] { soak_.reset(); });
    run_.recorder.write(describe_outages(soak_->open_outages()));
    return describe_soak(soak_->conclude());
  }

  RunState& run_;
  std::int32_t case_id_;
  /// The latest window is also added up by itself.
  std::optional<CaseTally> window_;
  std::optional<Retests> retests_;
  std::optional<Soak> soak_;
};

}  // namespace

std::unique_ptr<Procedure> make_soak(RunState& run, std::int32_t case_id) {
  return std::make_unique<SoakWindows>(run, case_id);
}

}  // namespace fabricmark
