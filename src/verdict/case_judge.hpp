#pragma once
// This folder judges what results/ has added up. It gives each case a verdict, from its problems,
// its limits and what blame/ has found, and then says which hosts are good, bad or not cleared.

#include "blame/fault_locator.hpp"
#include "model/settings_fwd.hpp"
#include "preflight/host_facts.hpp"
#include "results/congestion.hpp"
#include "verdict/case_health.hpp"
#include "verdict/earlier_findings.hpp"
#include "verdict/limits.hpp"

namespace fabricmark {

/// This layer decides, and leaves the sentences to these functions of output/.
struct CaseWording {
  /// The finding's other columns are filled in already.
  void (*finding)(Finding&, const Diagnosis&, const Fabric&, const Case&, const CaseTally&);
  CriterionRecord (*limit)(const LimitOutcome&);
  std::string (*reason)(const Judgement&, const CaseProblems&, const CaseTally&);
};

/// Gives each case of a run, and each window of a soak, its whole judgement: whether it worked,
/// whether it met its limits, which parts are to blame, and which it clears.
class CaseJudge {
 public:
  /// `header` must outlive it.
  CaseJudge(const RunHeader& header, CaseWording wording)
      : wording_(wording), host_facts_(header), earlier_(header) {}

  /// Takes all that has been judged, in order, since what comes later builds on it.
  void remember(const CaseTally& tally, const Case& asked, const Judgement& judgement);
  void remember_set_up(const std::vector<Finding>& findings) { earlier_.add_set_up(findings); }
  const EarlierFindings& memory() const { return earlier_; }

  /// Begins blame, with any traces and retests that the tally has. It goes by the forwarding tables
  /// only if they were read after the last window, or `will_read_tables`.
  std::unique_ptr<FaultLocator> locate_faults(const CaseTally& tally, const Case& asked,
                                              bool will_read_tables = false) const;
  Judgement judge(const CaseTally& tally, const Case& asked, const FaultLocator& locator) const;
  Judgement judge(const CaseTally& tally, const Case& asked) const {
    return judge(tally, asked, *locate_faults(tally, asked));
  }

 private:
  std::vector<ImpactRecord> impacts(const CaseTally& tally, const Case& asked) const;
  Finding finding_of(Diagnosis diagnosis, const CaseTally& tally, const Case& asked,
                     const Fabric& fabric) const;

  CaseWording wording_;
  HostFacts host_facts_;
  EarlierFindings earlier_;
  /// These are the victims' figures without congestors, by case and workload name.
  std::map<std::pair<std::int32_t, std::string>, VictimFigures> alone_;
};

}  // namespace fabricmark
