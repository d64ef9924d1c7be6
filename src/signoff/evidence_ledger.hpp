#pragma once

// Collects what a run holds against parts and which tests they passed, and makes rows of both.

#include <cmath>
#include <map>
#include <set>

#include "signoff/parts.hpp"
#include "verdict/judgement.hpp"

namespace fabricmark {

using TestWords = std::set<std::string>;

/// The level of a test that gives no figure. It meets only a need that asks for none.
inline constexpr double no_level = -INFINITY;

/// A kind of test, as a pass is matched with it and as people read it.
struct TestKind {
  TestWords words;
  std::string text{};

  TestKind with(std::string_view word) const;
  /// Returns the same test on at least so many NICs of a host.
  TestKind on_nics(std::int64_t count) const;
};

inline TestKind any_traffic() {
  return {{std::string(name_of(FindingKind::unreachable))}, "any traffic"};
}

/// All that follows from one finding, missed limit or case that did not pass.
struct Claim {
  /// The parts are those of the ledger, and each has the least level that it must reach.
  struct Needs {
    std::string text;
    std::map<int, double> least{};
    bool is_rate{};
  };

  /// This has the columns that all its rows share.
  ObjectionRecord about;
  std::set<int> held{};
  std::map<TestWords, Needs> needs{};

  void need(const TestKind& test, int part, double least = no_level, bool is_rate = false);
};

class EvidenceLedger {
 public:
  /// `header` must outlive it.
  explicit EvidenceLedger(const RunHeader& header);

  const RunHeader& header() const { return *header_; }
  int number_of(const PartRecord& part);
  const PartRecord& part(int number) const { return parts_[number]; }
  int nic(Rank rank) const { return nics_.at(rank); }
  /// Returns the ranks of a host, or those of one of its NICs.
  std::vector<Rank> ranks_of(const std::string& host, const std::string& device = "") const;

  /// Returns how many NICs the host with the fewest has.
  std::int64_t fewest_nics() const { return fewest_nics_; }

  /// Begins the claim of the finding that has this place among those of its case or of the run.
  /// It holds the parts that the finding keeps from being cleared.
  Claim claim_of(const Finding& finding, std::int32_t place);
  /// A claim that needs nothing of any part needs traffic on all the NICs.
  void add(Claim claim);
  /// A part keeps its best level in each test.
  void pass(const TestWords& test, int part, double level = no_level);

  /// Leaves out the passes of the parts that the run holds anything against.
  RunEvidence finish(const RunJudgement& run, const std::vector<LinkVerdict>& links);

 private:
  void hold_nics(Claim& claim, const std::string& host, const std::string& device = "");
  void hold_doubted(Claim& claim, const Finding& finding);

  const RunHeader* header_;
  std::vector<PartRecord> parts_;
  std::map<PartRecord, int> numbers_;
  std::vector<int> nics_;
  std::map<std::string, std::vector<Rank>> ranks_by_host_;
  std::int64_t fewest_nics_ = 1;
  std::vector<Claim> claims_;
  std::map<TestWords, std::map<int, double>> passes_;
};

}  // namespace fabricmark
