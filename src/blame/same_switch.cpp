#include "blame/same_switch.hpp"

#include <algorithm>

namespace fabricmark {
namespace {

/// Silent switches still count down the TTL.
bool may_stay_in_switch(const PathEvidence& evidence, const KeyedPath& path) {
  return evidence.fabric().route(path).counted_hops <= 1 &&
         evidence.fabric().route(evidence.reversed(path)).counted_hops <= 1;
}

struct FanPartner {
  Rank rank{};
  /// This says how well its flow did, by the symptom in question.
  double score{};
  bool is_healthy{};
  bool is_elsewhere{};

  bool may_be_the_control() const { return is_healthy && !is_elsewhere; }
};

/// Returns the partners with the best score first.
std::vector<FanPartner> partners_in_fan(const PathEvidence& evidence, FindingKind symptom,
                                        NicSide side) {
  std::vector<FanPartner> all;
  for (const Assessment* each : evidence.fan_of(side)) {
    const Observation& observed = *each->observed;
    const Rank rank = observed.path.from == side.rank ? observed.path.to : observed.path.from;
    const double score = symptom == FindingKind::lossy ? observed.packets / (1 + observed.losses)
                         : evidence.parameters().timed ? 1 / observed.figure
                                                       : observed.figure;
    all.push_back({rank, std::fmax(0, score), evidence.is_free_of(symptom, side.facing(rank)),
                   !may_stay_in_switch(evidence, observed.path)});
  }
  std::ranges::stable_sort(all, std::greater(), &FanPartner::score);
  return all;
}

/// Returns the partner that did clearly better than others, and the best that can be the control.
/// A fan in which all did alike, and that shows no switch, singles out nobody.
std::set<Rank> singled_out(const std::vector<FanPartner>& all) {
  const auto stands_out = [&](const FanPartner& each) {
    return all.back().score < threshold::slow * each.score;
  };
  std::set<Rank> ranks;
  if (!all.empty() && stands_out(all[0])) ranks.insert(all[0].rank);
  const auto control = std::ranges::find_if(all, &FanPartner::may_be_the_control);
  if (control != all.end() &&
      (stands_out(*control) || std::ranges::any_of(all, &FanPartner::is_elsewhere)))
    ranks.insert(control->rank);
  return ranks;
}

/// The nearest NIC of its rail that suffers as if from the same uplinks.
std::optional<Rank> nearest_with_same_symptom(const Fabric& fabric, FindingKind symptom, Rank rank,
                                              const std::vector<Suspect>& suspects) {
  std::set<std::pair<Rank, Rank>> others;
  for (const Suspect& other : suspects) {
    if (other.symptom != symptom || !other.part.is_on_a_host()) continue;
    for (const PathHistory* each : other.paths) {
      for (const Rank end : {each->path.from, each->path.to}) {
        if (fabric.host_of(end) == fabric.host_of(other.part.index) && fabric.are_peers(end, rank))
          others.emplace(std::abs(end - rank), end);
      }
    }
  }
  return others.empty() ? std::nullopt : std::optional(others.begin()->second);
}

}  // namespace

std::vector<KeyedPath> flows_of_fan(const PathEvidence& evidence, NicSide side) {
  std::vector<KeyedPath> flows;
  for (Rank rank = 0; rank < evidence.fabric().size(); ++rank) {
    if (evidence.fabric().are_peers(rank, side.rank) && evidence.is_present(rank))
      flows.push_back(side.path_with(rank));
  }
  return flows;
}

std::set<Rank> likely_on_same_switch(const PathEvidence& evidence, const Suspect& suspect,
                                     NicSide side, const std::vector<Rank>& healthy,
                                     const std::vector<Suspect>& suspects) {
  const Fabric& fabric = evidence.fabric();
  std::set<Rank> partners = singled_out(partners_in_fan(evidence, suspect.symptom, side));
  for (const int sign : {-1, 1}) {
    const auto nearest = std::ranges::find_if(healthy, [&](Rank rank) {
      return (rank - side.rank) * sign > 0 && fabric.are_peers(rank, side.rank);
    });
    if (nearest != healthy.end()) partners.insert(*nearest);
  }
  if (const auto other = nearest_with_same_symptom(fabric, suspect.symptom, side.rank, suspects))
    partners.insert(*other);
  return partners;
}

bool fan_stayed_bad(const PathEvidence& evidence, const PathHistory& best_path, NicSide side) {
  if (std::ranges::none_of(partners_in_fan(evidence, best_path.symptom, side),
                           &FanPartner::may_be_the_control))
    return false;
  if (best_path.symptom != FindingKind::slow || evidence.parameters().timed) return true;
  double total = 0;
  for (const Assessment* each : evidence.fan_of(side))
    total += std::fmax(0, each->observed->figure);
  // Flows that share the NIC evenly hide a good partner, but then their total is a healthy NIC's.
  const Assessment& alone = **std::ranges::find_if(best_path.assessments, &Assessment::alone);
  return !(2 * total > alone.observed->figure + alone.usual);
}

}  // namespace fabricmark
