#pragma once

#include "fabric/ceiling.hpp"
#include "model/settings_fwd.hpp"
#include "output/case_text.hpp"
#include "output/progress.hpp"
#include "output/report.hpp"
#include "replay/resumption.hpp"
#include "results/expected_port_bytes.hpp"
#include "store/result_writer.hpp"
#include "verdict/host_classifier.hpp"
#include "verdict/retesting.hpp"
#include "verdict/soak.hpp"

namespace fabricmark {

struct WindowKey {
  std::int32_t window{};
  std::int32_t case_id{};
  std::int32_t repeat{};
  std::int32_t round{};
  bool trial{};
  bool retest{};
};

/// Rank 0's side of a run: stores what arrives, judges each case, and prints it.
class Recorder {
 public:
  Recorder(const Scenario& scenario, ResumeState state, std::unique_ptr<Report> report,
           const std::function<void()>& keep_alive);

  const std::string& path() const { return file_.path(); }
  void tick() { progress_.tick(); }

  /// `running` is the case as this window runs it, and must outlive the window.
  void begin_window(const Case& running, const WindowKey& key);
  /// What blame wants next, by this launch's ranks. Empty once it has judged.
  RetestPlan retest_plan() const;
  void add_traces(const std::vector<TraceRecord>& traces);
  /// By this launch's ranks, as in RestingParts. If it is used, `note_resting` must be told.
  std::vector<int> resting_groups(const Case& current) const;
  void note_resting(std::int32_t case_id);
  const std::vector<TrialRecord>& trials(std::int32_t case_id) {
    return open_case(case_id).tally.trials();
  }
  /// The rate per flow of the next trial; nullopt if it is unpaced.
  void offer(std::optional<double> gbps) { offered_gbps_ = gbps; }
  void skip_case(std::int32_t case_id);
  /// About the run as a whole.
  void add_findings(const std::vector<Finding>& findings);

  /// Takes rows that name this launch's ranks.
  template <Tabular Record>
  void add(const std::vector<Record>& rows) {
    if constexpr (std::is_same_v<Record, FlowRecord>) audit(rows);
    if (rows_.is_identity()) return store(rows);
    store(rows_.renumbered(rows));
  }

  /// What each port must have carried, by the flows of this window.
  const ExpectedPortBytes& port_bytes() const { return *port_bytes_; }

  /// Saves what a window that is still running has given so far.
  void save_segment() { file_.commit(); }
  /// Saves the window; after a case's last and its retests, also judges and prints the case.
  void end_window(const WindowRecord& window);

  /// Closes the file. A `reason` means that the run was cut short, perhaps `stopped` by a signal.
  RunJudgement finish(const std::string& reason, bool stopped);

 private:
  /// A case that is not yet printed. Those of a comparison run side by side.
  struct OpenCase {
    CaseTally tally;
    std::optional<Judgement> judgement{};
    /// What is left out of it, as in RestingParts.
    Strings resting{};
  };

  template <Tabular Record>
  void store(const std::vector<Record>& rows) {
    file_.append(rows);
    if constexpr (requires(const Record& row) { tally_->add(row); }) {
      window_is_half_added_ = !std::is_same_v<Record, WindowRecord>;
      for (const Record& row : rows) {
        tally_->add(row);
        if (soak_window_ && !retesting_) soak_window_->add(row);
      }
    }
  }

  void tell_path() const;
  void settle_earlier_result(bool finished);
  void restore(const RunProgress& run_progress, const std::function<void()>& keep_alive);
  std::vector<int> by_launched_rank(const std::vector<int>& by_row) const;
  void judge_when_retested();
  Soak::Changes follow_soak(const CaseTally& alone, const Judgement& judgement);
  void end_soak_window(const Judgement& judgement);
  void store_findings(const std::vector<Finding>& findings);
  void close_case(const Judgement& judgement);
  Judgement close_soak();
  OpenCase& open_case(std::int32_t case_id);
  void audit(const std::vector<FlowRecord>& flows);
  void add_ceilings(std::int32_t window);
  void end_trial(const WindowRecord& window);
  void report_judged_cases();
  void end_report(const RunJudgement& run);

  const Scenario& scenario_;
  RunHeader header_;
  std::vector<Finding> findings_;
  std::vector<Endpoint> launched_;
  RankRows rows_;

  CaseJudge case_judge_{header_, case_wording()};
  HostClassifier classifier_{header_};

  ResultWriter file_;
  std::unique_ptr<Report> report_;
  ProgressDisplay progress_;
  std::map<std::int32_t, OpenCase> open_;
  // Of the window that is running.
  CaseTally* tally_ = nullptr;
  const Case* running_ = nullptr;
  /// A trial or a retest is added up on its own.
  std::optional<CaseTally> trial_tally_;
  /// A window of a soak is also added up on its own.
  std::optional<CaseTally> soak_window_;
  std::optional<Soak> soak_;
  /// Of the case or window that has just ended, until it is judged.
  std::optional<Retesting> retesting_;
  std::optional<double> offered_gbps_;
  std::vector<Ceiling> ceilings_;
  std::optional<ExpectedPortBytes> port_bytes_;
  bool window_is_half_added_ = false;
  std::int32_t reported_ = 0;
};

}  // namespace fabricmark
