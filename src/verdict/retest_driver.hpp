#pragma once

#include "model/window_settings.hpp"
#include "verdict/case_judge.hpp"

namespace fabricmark {

/// What every rank must do next for blame: trace some keys, read the forwarding tables, or run one
/// window.
struct RetestPlan {
  std::vector<KeyedPath> traces;
  /// The flows run in the direction of their data.
  std::vector<KeyedPath> flows;
  /// A collective has no flows, and gives each rank a group here, or -1.
  std::vector<int> gpu_groups;
  RetestTraffic traffic{};
  Nanos duration{};
  Nanos warmup{};
  /// Paced flows run at this rate.
  double gbps{};
  bool reads_tables{};

  bool is_empty() const {
    return traces.empty() && flows.empty() && gpu_groups.empty() && !reads_tables;
  }
};

/// Leads one finished case, or one window of a soak, through its traces and retests to its
/// judgement.
class RetestDriver {
 public:
  /// All three must outlive it. The tally gains the traces and retests.
  RetestDriver(const CaseJudge& case_judge, CaseTally& tally, const Case& asked);

  /// The plan is empty once the case can be judged.
  const RetestPlan& plan() const { return plan_; }
  std::int64_t windows() const { return windows_; }
  void add_traces(const std::vector<TraceRecord>& traces);
  /// Takes the fabric with its tables as they were read after `window`. Returns the rows to store.
  std::vector<RerouteRecord> add_tables(const FabricMap& now, std::int32_t window);
  void add_window(const CaseTally& window);

  Judgement judge() const;

 private:
  void plan_next();
  bool relies_on_unread_tables() const;
  void choose_window(const std::vector<Retest>& retests);

  const CaseJudge& case_judge_;
  CaseTally& tally_;
  const Case& asked_;
  std::unique_ptr<FaultLocator> locator_;
  RetestPlan plan_;
  std::int64_t windows_ = 0;
  /// What each flow is to test, by its transmitter and receiver.
  using Purposes = std::map<std::pair<Rank, Rank>, std::string>;
  Purposes purposes_;
  /// Each finished retest has its purposes here, under its window.
  std::map<std::int32_t, Purposes> tested_;
};

}  // namespace fabricmark
