#include "blame/diagnosis.hpp"

#include <algorithm>

namespace fabricmark {
namespace {

/// More suspects than this that no retest has reached are one finding.
constexpr std::int64_t most_unsettled = 20;

using ReadingList = std::vector<const Reading*>;

std::optional<double> if_known(double value) {
  return std::isnan(value) ? std::nullopt : std::optional(value);
}

template <class Figure>
std::optional<double> mean_of(const ReadingList& readings, Figure&& figure) {
  double sum = 0;
  double count = 0;
  for (const Reading* each : readings) {
    if (std::isnan(figure(*each))) continue;
    sum += figure(*each);
    ++count;
  }
  return count > 0 ? std::optional(sum / count) : std::nullopt;
}

/// In each direction a NIC is as fast as its best flow, so far slower ones have met something else.
void keep_the_fastest(ReadingList& readings, Rank nic) {
  std::map<bool, double> best;
  const auto sends = [nic](const Reading* each) { return each->seen->path.from == nic; };
  for (const Reading* each : readings)
    best[sends(each)] = std::fmax(best[sends(each)], each->share);
  std::erase_if(readings, [&](const Reading* each) {
    return each->share < threshold::keeps_up * best[sends(each)];
  });
}

/// Each queue pair of a flow has a reading, with the whole flow's rate.
std::int64_t flows_in(const ReadingList& readings) {
  std::set<std::tuple<std::int32_t, Rank, Rank>> flows;
  for (const Reading* each : readings)
    flows.emplace(each->seen->window, each->seen->path.from, each->seen->path.to);
  return std::ssize(flows);
}

class Diagnoser {
 public:
  Diagnoser(const PathEvidence& evidence, const std::vector<Part>& accused)
      : evidence_(evidence),
        fabric_(evidence.fabric()),
        parameters_(evidence.parameters()),
        accused_(accused),
        suspects_(find_suspects(evidence, true)),
        obstacles_(evidence, suspects_, accused) {}

  Conclusions run() && {
    note_pairs();
    for (const Suspect& suspect : suspects_) diagnose(suspect);
    find_apart_rails();
    for (const auto& [rank, share] : evidence_.readings().busy_ports) find_busy_port(rank, share);
    find_slow_under_load();
    gather(FindingKind::congested, 0,
           [&](const Diagnosis& each) { return may_collide_.contains(each.part); });
    gather(FindingKind::unsettled, most_unsettled, [](const Diagnosis& each) {
      return each.proof == Proof::none && !each.part.is_on_a_host() &&
             each.part.kind != PartKind::cluster;
    });
    std::ranges::stable_sort(made_.diagnoses, std::greater(), [](const Diagnosis& each) {
      return std::pair(each.severity == Verdict::fail, each.proof != Proof::none);
    });

    for (const NicSide side : all_sides(fabric_.size()))
      made_.keeps_up.push_back(evidence_.is_cleared(side));
    const Readings& readings = evidence_.readings();
    made_.usual = std::max(readings.usual_alone, readings.usual_in_case);
    made_.usual_may_collide =
        !readings.usual_is_uncontended && std::ranges::all_of(readings.all, &Reading::contended);
    made_.hosts_limit_nics = readings.hosts_limit_nics;
    return std::move(made_);
  }

 private:
  void note_pairs() {
    for (const Reading& each : evidence_.readings().all) {
      const Observation& seen = *each.seen;
      const std::pair ends(seen.path.from, seen.path.to);
      if (!seen.retest && each.may_have_collided && !is_broken(each.symptom))
        made_.fates.emplace(ends, PairFate::collided);
      if (!seen.retest || seen.traffic != RetestTraffic::same || std::isnan(seen.figure)) continue;
      double& best = made_.retested.try_emplace(ends, seen.figure).first->second;
      best = parameters_.timed ? std::min(best, seen.figure) : std::max(best, seen.figure);
    }
  }

  void add_rows(const ReadingList& readings, bool through, Diagnosis& diagnosis) const {
    for (const Reading* each : readings) {
      const Observation& seen = *each->seen;
      diagnosis.observations.push_back({.window = seen.window,
                                        .transmitter = seen.path.from,
                                        .receiver = seen.path.to,
                                        .src_port = seen.path.key.src_port,
                                        .dst_port = seen.path.key.dst_port,
                                        .through = through,
                                        .retest = seen.retest,
                                        .alone = each->alone,
                                        .symptom = each->symptom,
                                        .figure = if_known(seen.figure),
                                        .loss = if_known(seen.loss()),
                                        .route = fabric_.describe(fabric_.route(seen.path))});
    }
  }

  /// From the readings that had nothing beside them, if there are any. Returns their mean share.
  double measure(ReadingList bad, Diagnosis& diagnosis) const {
    std::erase_if(bad, [](const Reading* each) { return each->symptom == FindingKind::none; });
    if (std::ranges::any_of(bad, &Reading::alone))
      std::erase_if(bad, [](auto* each) { return !each->alone; });
    if (diagnosis.kind != FindingKind::slow) return 0;
    if (diagnosis.part.kind == PartKind::nic) keep_the_fastest(bad, diagnosis.part.index);
    const auto share = mean_of(bad, [](const Reading& each) { return each.share; });
    diagnosis.usual = mean_of(bad, [](const Reading& each) { return each.usual; });
    if (!parameters_.totals.empty() && !diagnosis.usual) {
      diagnosis.share_of_total = share;
    } else {
      diagnosis.measured = mean_of(bad, [](const Reading& each) { return each.seen->figure; });
    }
    return share.value_or(0);
  }

  static FindingKind kind_of(const Suspect& suspect, const ProofState& proof) {
    const auto any = [&](auto&& holds) { return std::ranges::any_of(suspect.paths, holds); };
    const bool came_back = any([](const PathHistory* each) { return each->has_recovered(); });
    if (suspect.link_downs > 0) {
      const bool stayed_down = suspect.link_downs == 1 && !came_back && any([](auto* each) {
                                 return each->symptom == FindingKind::unreachable;
                               });
      return stayed_down ? FindingKind::unreachable : FindingKind::intermittent;
    }
    if (suspect.symptom != FindingKind::unreachable) return suspect.symptom;
    if (came_back) return FindingKind::intermittent;
    const bool tiny_passes = any([](const PathHistory* each) {
      return !each->variants.empty() && !is_broken(each->variants.back()->symptom);
    });
    return proof.reproduces && tiny_passes ? FindingKind::small_mtu : FindingKind::unreachable;
  }

  /// Its own connections need packets both ways, so its cable is sound.
  bool refuses_connections(const Suspect& suspect) const {
    return suspect.part.is_on_a_host() && suspect.part.direction != Direction::both &&
           std::ranges::all_of(suspect.paths, [&](const PathHistory* each) {
             const NicSide own =
                 sides_of(each->path).at(suspect.part.direction == Direction::tx ? 0 : 1);
             return each->readings.back()->seen->status == FlowStatus::connect_failed &&
                    evidence_.is_free_of(FindingKind::unreachable, own.facing(own.rank));
           });
  }

  /// A NIC's retests may all have been fine, and so be no part of its evidence.
  bool was_retested(const Part& part) const {
    return part.kind == PartKind::nic && std::ranges::any_of(made_.retested, [&](const auto& each) {
             return each.first.first == part.index || each.first.second == part.index;
           });
  }

  void diagnose(const Suspect& suspect) {
    const ProofState proof = prove(evidence_, suspect, suspects_, obstacles_);
    Diagnosis found{.part = suspect.part,
                    .kind = kind_of(suspect, proof),
                    .alternatives = suspect.alternatives,
                    .link_downs = suspect.link_downs};
    // A connection needs both ways, so its failure does not show which is cut.
    if (found.part.kind == PartKind::uplinks && suspect.symptom == FindingKind::unreachable)
      found.part.direction = Direction::both;
    ReadingList readings;
    if (proof.lead != nullptr)
      readings.assign(proof.lead->readings.rbegin(), proof.lead->readings.rend());
    for (const PathHistory* each : suspect.paths) {
      if (each != proof.lead) std::ranges::copy(each->readings, std::back_inserter(readings));
    }
    found.by_totals = std::ranges::all_of(readings, &Reading::is_by_totals);
    add_rows(readings, true, found);
    if (proof.around != nullptr && suspect.part.is_indivisible())
      add_rows({proof.around->readings.back()}, false, found);
    const double share = measure(readings, found);

    // A NIC that an earlier window has proved faulty needs no new experiment.
    const bool is_known =
        suspect.part.is_on_a_host() &&
        std::ranges::count(accused_, Part{suspect.part.kind, suspect.part.index}) > 0;
    if (is_known) found.alternatives.clear();
    const bool is_direct = suspect.link_downs > 0 || suspect.symptom == FindingKind::corrupting;
    const bool retested = std::ranges::any_of(found.observations, &ObservationRecord::retest) ||
                          was_retested(suspect.part);
    found.doubt = refuses_connections(suspect)      ? Doubt::one_way_connections
                  : proof.is_complete() || is_known ? Doubt::none
                  : proof.reproduces                ? Doubt::no_control
                  : retested                        ? Doubt::not_reproduced
                                                    : Doubt::not_retested;
    if (found.doubt == Doubt::none) found.proof = is_direct ? Proof::direct : Proof::experiment;
    const double usual = parameters_.held_as(evidence_.readings().usual_alone);
    const bool is_grave =
        found.kind != FindingKind::slow || share < parameters_.fails_below ||
        (usual > parameters_.failing_floor && share * usual < parameters_.failing_floor);
    if (is_broken(suspect.symptom) || ((proof.reproduces || is_known) && is_grave))
      found.severity = Verdict::fail;

    for (const PathHistory* each : suspect.paths)
      made_.fates[{each->path.from, each->path.to}] =
          proof.reproduces ? PairFate::blamed : PairFate::open;
    if (is_worth_saying(suspect, found, share)) made_.diagnoses.push_back(std::move(found));
  }

  /// Where no retests run, only what is far behind its like is a finding. The rest is not cleared.
  bool is_worth_saying(const Suspect& suspect, const Diagnosis& found, double share) {
    if (found.doubt != Doubt::not_retested || is_broken_or_stalled(suspect.symptom)) return true;
    if (suspect.is_hinted && parameters_.totals.empty() &&
        (found.kind == FindingKind::lossy || share > threshold::far_behind))
      may_collide_.insert(suspect.part);
    if (found.kind == FindingKind::lossy)
      return parameters_.retests > 0 || !suspect.is_hinted || !parameters_.totals.empty();
    // A flow's own repeats are not its peers.
    const KeyedPath& first = evidence_.paths().front().path;
    const bool has_peers =
        evidence_.between(first.from, first.to).size() < evidence_.paths().size();
    return parameters_.retests > 0 || parameters_.floor > 0 ||
           (has_peers && share < threshold::behind);
  }

  template <class Chosen>
  ReadingList readings_where(Chosen&& chosen) const {
    ReadingList readings;
    for (const Reading& each : evidence_.readings().all) {
      if (chosen(each)) readings.push_back(&each);
    }
    return readings;
  }

  void find_apart_rails() {
    Diagnosis found{
        .kind = FindingKind::isolated_rails, .severity = Verdict::fail, .proof = Proof::direct};
    add_rows(readings_where([](const Reading& each) {
               return each.excuse == Excuse::rails_apart && !each.seen->retest;
             }),
             true, found);
    if (!found.observations.empty()) made_.diagnoses.push_back(std::move(found));
  }

  void find_busy_port(Rank rank, double share) {
    if (evidence_.is_cleared({rank, Direction::tx}) && evidence_.is_cleared({rank, Direction::rx}))
      return;
    Diagnosis found{.part = {PartKind::nic, rank}, .kind = FindingKind::busy, .measured = share};
    add_rows(readings_where([&](const Reading& each) {
               return each.excuse == Excuse::foreign_traffic &&
                      (each.seen->path.from == rank || each.seen->path.to == rank);
             }),
             true, found);
    made_.diagnoses.push_back(std::move(found));
  }

  /// Whether something other than the NIC could have held them back. Its total is safe from
  /// collisions only over many keys, or on its own switch.
  bool may_be_chance(const ReadingList& readings) const {
    // Timed flows put no load on a host, and what delayed them was not their NIC.
    if (parameters_.timed) return true;
    if (parameters_.totals.empty()) return std::ranges::all_of(readings, &Reading::contended);
    std::set<KeyedPath> keys;
    for (const Reading* each : readings) keys.insert(each->seen->path);
    return std::ssize(keys) < threshold::keys_at_a_time &&
           std::ranges::all_of(readings,
                               [](auto* each) { return each->share > threshold::far_behind; }) &&
           std::ranges::any_of(
               keys, [&](const KeyedPath& key) { return !fabric_.route(key).stays_in_switch(); });
  }

  /// The sides whose flows in the case were all slow, and of which no suspect is the cause.
  void find_slow_under_load() {
    std::map<Part, ReadingList> slow;
    std::vector<bool> had_another(2 * static_cast<std::size_t>(fabric_.size()));
    for (const Reading& each : evidence_.readings().all) {
      const auto sides = sides_of(each.seen->path);
      const auto fate = made_.fates.find({each.seen->path.from, each.seen->path.to});
      if (each.seen->retest || is_graver(each.symptom, FindingKind::slow) ||
          (fate != made_.fates.end() && fate->second != PairFate::collided))
        continue;
      for (std::size_t end = 0; end < sides.size(); ++end) {
        if (each.symptom == FindingKind::none || each.clears_nics.at(end)) {
          had_another[sides.at(end).index()] = true;
        } else if (each.excuse != Excuse::foreign_traffic) {
          slow[{PartKind::nic, sides.at(end).rank, sides.at(end).direction}].push_back(&each);
        }
      }
    }
    std::erase_if(slow, [&](const auto& each) {
      const NicSide side{each.first.index, each.first.direction};
      // A slow direction also delays the acknowledgements of the other.
      return had_another[side.index()] || obstacles_.holds(side) ||
             obstacles_.holds(side.facing(side.rank)) ||
             flows_in(each.second) < threshold::confirmations;
    });
    for (const auto& [part, readings] : slow) {
      const bool by_worker = !evidence_.is_cleared({part.index, part.direction});
      const auto is_excused = [](const Reading* each) { return each->excuse == Excuse::worker; };
      // Workers that were held up in the case explain a NIC that is fine alone.
      if (parameters_.retests == 0 || by_worker != std::ranges::any_of(readings, is_excused) ||
          (!by_worker && may_be_chance(readings)))
        continue;
      Diagnosis found{.part = part,
                      .kind = FindingKind::slow,
                      .doubt = by_worker ? Doubt::worker : Doubt::under_load};
      add_rows(readings, true, found);
      measure(readings, found);
      made_.diagnoses.push_back(std::move(found));
    }
  }

  /// Makes one finding about the cluster of the chosen ones, if there are more than `most`.
  template <class Chosen>
  void gather(FindingKind kind, std::int64_t most, Chosen&& is_chosen) {
    auto& all = made_.diagnoses;
    if (std::ranges::count_if(all, is_chosen) <= most) return;
    Diagnosis whole{.kind = kind, .doubt = Doubt::not_retested};
    for (const Diagnosis& each : all) {
      if (!is_chosen(each)) continue;
      worsen(whole.severity, each.severity);
      std::ranges::copy(each.observations, std::back_inserter(whole.observations));
    }
    std::erase_if(all, is_chosen);
    all.push_back(std::move(whole));
  }

  const PathEvidence& evidence_;
  const Fabric& fabric_;
  const BlameParameters& parameters_;
  const std::vector<Part>& accused_;
  std::vector<Suspect> suspects_;
  Obstacles obstacles_;
  /// The suspects that collisions of our own flows would explain as well.
  std::set<Part> may_collide_;
  Conclusions made_;
};

}  // namespace

Conclusions conclude(const PathEvidence& evidence, const std::vector<Part>& accused) {
  return Diagnoser(evidence, accused).run();
}

}  // namespace fabricmark
