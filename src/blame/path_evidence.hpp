#pragma once

#include "blame/assessment.hpp"
#include "blame/part.hpp"

namespace fabricmark {

/// All the assessments of one key between two NICs, in order.
struct PathHistory {
  KeyedPath path;
  std::vector<const Assessment*> assessments{};
  /// These retests had tiny or paced traffic, and are not among the `assessments`.
  std::vector<const Assessment*> other_traffic{};
  /// Slowness and loss end with a window that has neither, but a failure or a stall stays.
  FindingKind symptom{};
  /// A hint is a symptom of its last window that our own flows may have caused.
  FindingKind hint{};
  /// It first had a symptom or a hint in this window.
  std::int32_t since{};

  /// Returns its last assessment that would have shown this symptom at the part, and did not.
  const Assessment* last_pass(FindingKind of, const Part& part) const;
  /// Counts the assessments that reproduce its symptom.
  std::int64_t confirmations() const;
  /// Slowness or loss that was seen only once, in the case, may be chance.
  bool is_confirmed() const;
  bool has_recovered() const;
  /// A retest has shown its symptom, and it has not worked since.
  bool persists() const { return assessments.back()->observed->retest && !has_recovered(); }
};

/// A case's assessments by path, and the NICs and links that they clear.
class PathEvidence {
 public:
  /// All three must outlive it.
  PathEvidence(const Fabric& fabric, const BlameParameters& parameters,
               std::span<const Observation> observations, std::span<const Sharing> sharing);
  PathEvidence(const PathEvidence&) = delete;
  PathEvidence& operator=(const PathEvidence&) = delete;

  const Fabric& fabric() const { return fabric_; }
  const BlameParameters& parameters() const { return parameters_; }
  const Assessments& assessments() const { return assessments_; }
  /// The histories are sorted by path.
  const std::vector<PathHistory>& paths() const { return paths_; }
  std::span<const PathHistory> between(Rank from, Rank to) const;
  /// Returns the flows of the largest fan that this side had in one window.
  const std::vector<const Assessment*>& fan_of(NicSide side) const {
    return sides_[side.index()].fan;
  }
  /// Returns the path that the acknowledgements take.
  KeyedPath reversed(const KeyedPath& path) const {
    return {path.to, path.from, path.key.reversed(parameters_.verbs)};
  }

  /// It took part, or would have if its partners had not rested.
  bool is_present(Rank rank) const {
    return had_flows({rank, Direction::tx}) || had_flows({rank, Direction::rx}) ||
           parameters_.left_without_flows.contains(rank);
  }
  bool had_flows(NicSide side) const { return sides_[side.index()].had_flows; }
  bool was_retested(NicSide side) const { return sides_[side.index()].retested; }
  /// It has carried data at a rate that raises no suspicion, which in a noisy case may be low.
  bool is_cleared(NicSide side) const { return sides_[side.index()].cleared; }
  /// It has also reached a healthy NIC's rate, as a verdict in its favour needs.
  bool has_kept_up(NicSide side) const { return is_cleared(side) && sides_[side.index()].kept_up; }
  /// It is too slow for that, and too fast to be suspected.
  bool is_behind(NicSide side) const { return is_cleared(side) && !has_kept_up(side); }
  /// Returns the most that it reached of a healthy rate, or NaN if no flow shows that.
  double best_share(NicSide side) const { return sides_[side.index()].best_share; }
  /// A flow that had the NIC to itself has cleared it.
  bool has_passed_by_itself(NicSide side) const { return sides_[side.index()].passed_by_itself; }
  /// An earlier case has cleared it, and its flows may only have collided beyond its switch.
  bool was_cleared(NicSide side) const {
    return !parameters_.cleared_before.empty() && parameters_.cleared_before[side.index()] &&
           fabric_.is_known(fabric_.switch_of(side.rank));
  }
  /// Some path through it has never had this symptom.
  bool is_free_of(FindingKind symptom, NicSide side) const;

  bool was_crossed(int link) const { return links_[link].crossed; }
  /// Data or acknowledgements have got across.
  bool has_carried(int link) const { return links_[link].carried; }
  bool is_cleared(int link) const { return links_[link].cleared; }
  bool has_kept_up(int link) const { return links_[link].kept_up; }
  bool is_free_of(FindingKind symptom, int link) const {
    return symptom == FindingKind::unreachable ? has_carried(link) : is_cleared(link);
  }

 private:
  struct SideState {
    bool had_flows = false;
    bool retested = false;
    bool works = false;
    bool intact = false;
    bool cleared = false;
    bool kept_up = false;
    bool passed_by_itself = false;
    double best_share = NAN;
    /// This counts the assessments that are neither slow nor good, less the paths that are bad.
    int borderline = 0;
    std::vector<const Assessment*> fan;
  };
  struct LinkState {
    bool crossed = false;
    bool carried = false;
    bool cleared = false;
    bool kept_up = false;
  };

  void note(const PathHistory& history);
  void gather_fans();

  const Fabric& fabric_;
  const BlameParameters& parameters_;
  Assessments assessments_;
  std::vector<PathHistory> paths_;
  std::vector<SideState> sides_;
  std::vector<LinkState> links_;
};

/// Returns the known links that can give the path this symptom. A cut also stops the flows whose
/// acknowledgements cross it.
std::vector<int> links_behind(const PathEvidence& evidence, const KeyedPath& path,
                              FindingKind symptom);

}  // namespace fabricmark
