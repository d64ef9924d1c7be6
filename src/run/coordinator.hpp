#pragma once

#include "run/procedure.hpp"

namespace fabricmark {

/// Rank 0's side of a run. It takes each step from the sequence of cases, hands the result back,
/// and then has the file saved and the closed cases printed.
class Coordinator {
 public:
  /// The first three must outlive it. `keep_alive` is called during long work.
  Coordinator(Messenger& messenger, const Scenario& scenario, const Placement& placement,
              const ResumeState& resumed, std::unique_ptr<Report> report,
              const std::function<void()>& keep_alive);

  const std::string& path() const { return run_.recorder.path(); }
  void show_progress() { run_.display.tick(); }

  /// `hung` are the NICs whose drivers have hung since the last call.
  Step next_step(const std::vector<UnfitRank>& hung);
  /// `running` is the case as `step` runs it. Both must last until the sink is closed.
  RowSink& begin_window(const Step& step, const Case& running);
  void take_traces(std::vector<TraceRecord> traces);
  void take(const StepResult& result);

  /// Judges the run, closes the file and ends the report. `lost` are findings about lost hosts. A
  /// `reason` means that the run was cut short, perhaps `stopped` by a signal.
  RunJudgement finish(const std::vector<Finding>& lost, const std::string& reason, bool stopped);

 private:
  void restore(const std::function<void()>& keep_alive);
  void end_window(const Step& step, const WindowRecord& window);
  void end_report(const RunJudgement& run);

  RunState run_;
  std::unique_ptr<Procedure> sequence_;
  /// The sink of the latest window.
  std::optional<RowSink> sink_;
  /// The latest window's case, unless that was a trial or a retest.
  std::optional<std::int32_t> shown_case_;
};

}  // namespace fabricmark
