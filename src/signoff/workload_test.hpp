#pragma once

// One workload of a finished case as a kind of test: what it can find, and what each NIC reached.

#include "blame/parameters.hpp"
#include "model/settings_fwd.hpp"
#include "signoff/evidence_ledger.hpp"

namespace fabricmark {

/// The words for a workload's transport and for where its buffers are.
TestKind carrier_of(const WorkloadRecord& workload);

class WorkloadTest {
 public:
  /// The tally, its workload and `asked` must outlive it.
  WorkloadTest(const CaseTally& tally, const WorkloadTally& workload, const Case& asked,
               const BlameParameters& parameters);

  /// Returns all that a part which worked in it has passed.
  const TestWords& words() const { return words_; }
  /// Returns what a later test must have in common with it, to find a fault of this kind in a NIC.
  TestKind able_to_find(FindingKind kind) const;
  /// Does the same for a link or switch, which cannot tell operations or kinds of memory apart.
  TestKind able_to_find_in_fabric(FindingKind kind) const;
  /// Returns the same test with no regard to how long it ran.
  TestKind as_rate_test() const;

  const WorkloadTally& workload() const { return *workload_; }
  bool took_part(NicSide side) const { return sides_[side.index()].took_part; }
  bool worked(NicSide side) const { return sides_[side.index()].worked; }
  /// Returns its best flow, or its total where flows share NICs.
  double level(NicSide side) const { return sides_[side.index()].level; }
  /// Takes a rate in Gb/s, or a latency in us if the test is timed.
  double level_of(double figure) const;
  /// Returns the least level at which this test would not have found the side slow.
  double least(NicSide side, Verdict severity) const;
  /// Returns the same for a part whose peers reached the level `usual`.
  double least_beside(double usual, Verdict severity) const;

  bool measures_rate() const { return has_levels_ && !is_timed_; }
  bool shares_nics() const { return shares_nics_; }
  /// Returns the share of packets that it lets a flow lose, if it judges loss.
  std::optional<double> loss_limit() const { return loss_limit_; }

 private:
  struct Side {
    bool took_part{};
    bool worked{};
    /// Its total is not set by another NIC that has more flows.
    bool is_limiting = true;
    double level = no_level;
  };

  void choose_words(const CaseTally& tally, const Case& asked, const BlameParameters& parameters);
  void measure_sides(const CaseTally& tally);
  double stated_floor(NicSide side) const;

  const std::vector<Endpoint>* endpoints_;
  const WorkloadTally* workload_;
  const WorkloadSettings* settings_;
  bool is_timed_;
  bool shares_nics_;
  bool has_levels_;
  double warns_below_;
  double fails_below_;
  std::optional<double> loss_limit_;
  /// The first are needed to find any fault, and the second too for one that shows in a figure.
  TestKind traffic_;
  TestWords measuring_;
  TestWords words_;
  std::vector<Side> sides_;
  /// This is the median level of each rail in each direction.
  std::map<std::pair<int, Direction>, double> usual_;
};

}  // namespace fabricmark
