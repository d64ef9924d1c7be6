#pragma once

#include <map>
#include <tuple>

#include "verdict/coverage.hpp"
#include "verdict/judge.hpp"

namespace fabricmark {

/// Follows a soak from one judged window to the next. It holds an entry for each part that was
/// ever named, and of the windows only their retests.
class Soak {
 public:
  /// `endpoints` must outlive it.
  explicit Soak(const std::vector<Endpoint>& endpoints) : endpoints_(endpoints) {}

  struct Changes {
    std::vector<OutageRecord> begun;
    std::vector<OutageRecord> ended;
    /// The window's verdict, which an endpoint's absence also fails.
    WindowVerdict verdict;
  };
  /// `alone` holds one window, and `judgement` is the examiner's of it.
  Changes add(const CaseTally& alone, Judgement judgement);

  std::vector<OutageRecord> open_outages() const;
  /// That of the worst window, with a reason, findings and failed criteria that cover all.
  Judgement conclude() const;

 private:
  using PartKey = std::tuple<PartKind, std::string, std::string, std::string>;
  struct Warning {
    Finding first;
    std::set<std::int32_t> windows{};
  };
  struct History {
    Finding first;
    OutageRecord latest{};
    std::int64_t first_began{};
    std::int64_t outages = 0;
    std::int64_t windows = 0;
    bool is_out = false;
  };

  static PartKey key_of(const Finding& finding);
  std::vector<Finding> find_departed(const CaseTally& alone);
  void note_failure(const Finding& finding, const WindowRecord& window, Changes& changes);
  void note_misses(const std::vector<CriterionRecord>& criteria);

  const std::vector<Endpoint>& endpoints_;
  /// By host, the devices that have taken part.
  std::map<std::string, std::set<std::string>> members_;
  std::map<PartKey, History> parts_;
  std::map<std::pair<FindingKind, PartKey>, Warning> warnings_;
  /// By workload and rule: its first failure, with the ranks of all.
  std::map<std::pair<std::int32_t, std::string>, CriterionRecord> misses_;
  std::map<Verdict, std::int64_t> counts_;
  std::int64_t windows_ = 0;
  Clearances clearances_;
  LinkCoverage links_;
  std::vector<RetestRecord> retests_;
  Judgement worst_;
  Nanos worst_opened_{};
};

/// A line or two for who watches the soak.
std::string describe_changes(const Soak::Changes& changes);

}  // namespace fabricmark
