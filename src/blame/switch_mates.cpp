#include "blame/switch_mates.hpp"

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
  /// How well its flow did, by the symptom in question.
  double merit{};
  bool is_healthy{};
  bool is_elsewhere{};

  bool may_be_the_control() const { return is_healthy && !is_elsewhere; }
};

/// The best first.
std::vector<FanPartner> partners_in_fan(const PathEvidence& evidence, FindingKind symptom,
                                        NicSide side) {
  std::vector<FanPartner> all;
  for (const Reading* each : evidence.fan_of(side)) {
    const Observation& seen = *each->seen;
    const Rank rank = seen.path.from == side.rank ? seen.path.to : seen.path.from;
    const double merit = symptom == FindingKind::lossy ? seen.packets / (1 + seen.losses)
                         : evidence.parameters().timed ? 1 / seen.figure
                                                       : seen.figure;
    all.push_back({rank, std::fmax(0, merit), evidence.is_free_of(symptom, side.facing(rank)),
                   !may_stay_in_switch(evidence, seen.path)});
  }
  std::ranges::stable_sort(all, std::greater(), &FanPartner::merit);
  return all;
}

/// The partner that did clearly better than others, and the best that can be the control. A fan in
/// which all did alike, and that shows no switch, singles out nobody.
std::set<Rank> singled_out(const std::vector<FanPartner>& all) {
  const auto stands_out = [&](const FanPartner& each) {
    return all.back().merit < threshold::slow * each.merit;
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
std::optional<Rank> nearest_fellow(const Fabric& fabric, FindingKind symptom, Rank rank,
                                   const std::vector<Suspect>& suspects) {
  std::set<std::pair<Rank, Rank>> fellows;
  for (const Suspect& other : suspects) {
    if (other.symptom != symptom || !other.part.is_on_a_host()) continue;
    for (const PathHistory* each : other.paths) {
      for (const Rank end : {each->path.from, each->path.to}) {
        if (fabric.host_of(end) == fabric.host_of(other.part.index) && fabric.are_peers(end, rank))
          fellows.emplace(std::abs(end - rank), end);
      }
    }
  }
  return fellows.empty() ? std::nullopt : std::optional(fellows.begin()->second);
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

std::set<Rank> likely_switch_mates(const PathEvidence& evidence, const Suspect& suspect,
                                   NicSide side, const std::vector<Rank>& healthy,
                                   const std::vector<Suspect>& suspects) {
  const Fabric& fabric = evidence.fabric();
  std::set<Rank> mates = singled_out(partners_in_fan(evidence, suspect.symptom, side));
  for (const int sign : {-1, 1}) {
    const auto nearest = std::ranges::find_if(healthy, [&](Rank rank) {
      return (rank - side.rank) * sign > 0 && fabric.are_peers(rank, side.rank);
    });
    if (nearest != healthy.end()) mates.insert(*nearest);
  }
  if (const auto fellow = nearest_fellow(fabric, suspect.symptom, side.rank, suspects))
    mates.insert(*fellow);
  return mates;
}

bool fan_stayed_bad(const PathEvidence& evidence, const PathHistory& lead, NicSide side) {
  if (std::ranges::none_of(partners_in_fan(evidence, lead.symptom, side),
                           &FanPartner::may_be_the_control))
    return false;
  if (lead.symptom != FindingKind::slow || evidence.parameters().timed) return true;
  double total = 0;
  for (const Reading* each : evidence.fan_of(side)) total += std::fmax(0, each->seen->figure);
  // Flows that share the NIC evenly hide a good partner, but then their total is a healthy NIC's.
  const Reading& alone = **std::ranges::find_if(lead.readings, &Reading::alone);
  return !(2 * total > alone.seen->figure + alone.usual);
}

}  // namespace fabricmark
