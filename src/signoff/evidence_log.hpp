#pragma once

#include "model/settings_fwd.hpp"
#include "signoff/evidence_ledger.hpp"
#include "verdict/case_judge.hpp"
#include "verdict/link_health.hpp"
#include "verdict/shortfalls.hpp"

namespace fabricmark {

/// The first test of a run that cleared NICs. A part with a fault that shows in no rate must also
/// pass this one, so that it is not cleared at a lower rate than the other parts were.
struct RateTest {
  TestKind test;
  /// These are the least rates by NicSide::index, and that of a NIC which had no rank.
  std::vector<double> least;
  double lowest{};
};

/// Decides what a run is evidence for: what each finding and missed limit asks of a later run, and
/// which tests each part has passed.
class EvidenceLog {
 public:
  /// `header` and `settings` must outlive it.
  EvidenceLog(const RunHeader& header, const RunSettings& settings)
      : settings_(&settings), ledger_(header) {}

  /// It must come before `judge` is told to remember the case.
  void add_case(const CaseTally& tally, const Case& asked, const Judgement& judgement,
                const CaseJudge& judge);
  RunEvidence finish(const RunJudgement& run, const LinkHealth& ports);

  /// The traffic of one transport and kind of memory, and the NICs that had a part in it.
  struct Carried {
    TestKind test;
    bool uses_gpus{};
    std::set<int> nics{};
    /// These were left out of a case in which all the others ran.
    std::set<int> left_out{};
  };

 private:
  void need_rate(Claim& claim);
  void need_missed_traffic(Claim& claim) const;
  void claim_shortfalls();

  const RunSettings* settings_;
  EvidenceLedger ledger_;
  std::optional<RateTest> rate_test_;
  std::vector<Claim> with_rate_;
  /// These wait for the rate test, which may come later.
  std::vector<Claim> without_rate_;
  std::map<TestWords, Carried> carried_;
  LinkCoverage links_;
  Shortfalls shortfalls_;
  /// Each case that has a shortfall gives the test that would answer it.
  std::map<std::int32_t, RateTest> shortfall_tests_;
};

}  // namespace fabricmark
