#pragma once

#include <map>
#include <tuple>

#include "verdict/clearing.hpp"
#include "verdict/judgement.hpp"

namespace fabricmark {

/// One window of a soak, judged.
struct SoakWindow {
  /// The absence of an endpoint also fails it.
  WindowVerdict verdict;
  /// The windows of a soak are numbered from 1.
  std::int64_t number{};
  Nanos opened{};
  /// These hosts and NICs took part earlier, and not in this window.
  Strings departed{};
};

/// The windows in a row in which one part failed.
struct Outage {
  /// The row still lacks the words of its `cause`.
  OutageRecord row;
  Finding cause;
};

/// How often a soak saw one of its findings.
struct Recurrence {
  std::int64_t windows = 0;
  std::int64_t outages = 0;
  Nanos first_began{};
  bool is_out = false;
  FindingKind first_kind{};
};

struct SoakSummary {
  /// This is the worst window's, with findings and failed criteria that cover all windows. Each
  /// finding has the evidence of the first window that proved it, or else that showed it.
  Judgement judgement;
  /// Each finding has one recurrence, in the same order.
  std::vector<Recurrence> recurrences;
  SoakWindow worst;
  std::int64_t windows{};
  std::int64_t windows_as_bad{};
};

/// Follows a soak from one judged window to the next. It holds an entry for each part that was
/// ever named, and of the windows only their retests.
class Soak {
 public:
  /// `endpoints` must outlive it.
  explicit Soak(const std::vector<Endpoint>& endpoints) : endpoints_(endpoints) {}

  struct Changes {
    SoakWindow window;
    std::vector<Outage> begun{};
    std::vector<Outage> ended{};
  };
  /// `alone` holds one window, and `judgement` is that window's.
  Changes add(const CaseTally& alone, Judgement judgement);

  std::vector<Outage> open_outages() const;
  SoakSummary conclude() const;

 private:
  using PartKey = std::tuple<PartKind, std::string, std::string, std::string>;
  struct Warning {
    Finding first;
    std::int64_t windows = 0;
    std::int32_t last_window = -1;
  };
  struct History {
    Finding first;
    Outage latest{};
    Recurrence recurrence{};
  };

  static PartKey key_of(const Finding& finding);
  std::vector<Finding> find_departed(const CaseTally& alone);
  void note_failure(const Finding& finding, const CaseTally& alone, Changes& changes);
  bool may_persist(const Finding& finding, const std::vector<ClearanceRecord>& records) const;
  void note_misses(const std::vector<CriterionRecord>& criteria);

  const std::vector<Endpoint>& endpoints_;
  /// These devices of each host have taken part.
  std::map<std::string, std::set<std::string>> members_;
  std::map<PartKey, History> parts_;
  std::map<std::pair<FindingKind, PartKey>, Warning> warnings_;
  /// Each workload's rule has its first failure here, with the ranks of all its failures.
  std::map<std::pair<std::int32_t, std::string>, CriterionRecord> misses_;
  std::map<Verdict, std::int64_t> counts_;
  std::int64_t windows_ = 0;
  Clearances clearances_;
  LinkCoverage links_;
  std::vector<RetestRecord> retests_;
  Judgement worst_;
  SoakWindow worst_window_;
};

}  // namespace fabricmark
