#pragma once

#include "model/settings_fwd.hpp"
#include "verdict/coverage.hpp"
#include "verdict/judge.hpp"

namespace fabricmark {

/// Whether the run is to pass only if it clears every host.
bool accepts_hosts(const RunSettings& run);

/// Gives a run its verdict, and each host one of three states. A host is bad if a finding accuses
/// it or a NIC of it. It is good if each of its NICs met a reference in both directions, and
/// nothing casts doubt on it. Any other is not cleared.
class Standings {
 public:
  /// `header` must outlive it.
  explicit Standings(const RunHeader& header) : header_(&header) {}

  void add_case(const CaseTally& tally, const Judgement& judgement);

  /// For a run that has all its cases. `findings` are those about the run as a whole.
  RunJudgement judge_run(const std::vector<Case>& cases, const std::vector<Finding>& findings,
                         bool accepts) const;
  /// For one whose verdict is settled, as when it was cut short.
  RunJudgement with_verdict(RunVerdict verdict, const std::vector<Finding>& findings) const;

 private:
  struct Suspicion {
    std::string reason;
    std::string next_step;
  };
  struct Hosts {
    std::map<std::string, Strings> bad;
    std::map<std::string, Suspicion> doubted;
    StringMap remedies;
  };

  void add(const Finding& finding, Hosts& hosts) const;
  void add_unexplained(const CaseTally& tally, const Judgement& judgement);
  void add_uncleared(Hosts& hosts) const;
  std::string basis() const;

  const RunHeader* header_;
  std::vector<CaseVerdict> verdicts_;
  std::set<Transport> transports_;
  Clearances clearances_;
  Hosts hosts_;
};

}  // namespace fabricmark
