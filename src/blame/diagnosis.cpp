#include "blame/diagnosis.hpp"

#include <algorithm>
#include "base/arithmetic.hpp"

namespace fabricmark {
namespace {

/// More suspects than this that no retest has reached are one finding.
constexpr std::int64_t most_unsettled = 20;

using AssessmentList = std::vector<const Assessment*>;

std::optional<double> if_known(double value) {
  return std::isnan(value) ? std::nullopt : std::optional(value);
}

/// In each direction a NIC is as fast as its best flow, so far slower ones have met something else.
void keep_the_fastest(AssessmentList& assessments, Rank nic) {
  std::map<bool, double> best;
  const auto sends = [nic](const Assessment* each) { return each->observed->path.from == nic; };
  for (const Assessment* each : assessments)
    best[sends(each)] = std::fmax(best[sends(each)], each->share);
  std::erase_if(assessments, [&](const Assessment* each) {
    return each->share < threshold::keeps_up * best[sends(each)];
  });
}

/// Each queue pair of a flow has an assessment, with the whole flow's rate.
std::int64_t flows_in(const AssessmentList& assessments) {
  std::set<std::tuple<std::int32_t, Rank, Rank>> flows;
  for (const Assessment* each : assessments)
    flows.emplace(each->observed->window, each->observed->path.from, each->observed->path.to);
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
        avoided_(evidence, suspects_, accused) {}

  Conclusions run() && {
    note_pairs();
    for (const Suspect& suspect : suspects_) diagnose(suspect);
    find_apart_rails();
    find_rerouted();
    for (const auto& [rank, share] : evidence_.assessments().busy_ports)
      find_busy_port(rank, share);
    find_slow_under_load();
    gather(FindingKind::congested, 0, [&](const Diagnosis& each) {
      return may_collide_.contains({each.part, each.kind});
    });
    gather(FindingKind::unsettled, most_unsettled, [](const Diagnosis& each) {
      return each.proof == Proof::none && !each.part.is_on_a_host() &&
             each.part.kind != PartKind::cluster;
    });
    std::ranges::stable_sort(result_.diagnoses, std::greater(), [](const Diagnosis& each) {
      return std::pair(each.severity == Verdict::fail, each.proof != Proof::none);
    });

    const Assessments& assessments = evidence_.assessments();
    result_.usual = std::max(assessments.usual_alone, assessments.usual_in_case);
    result_.usual_may_collide = !assessments.usual_is_uncontended &&
                                std::ranges::all_of(assessments.all, &Assessment::contended);

    return std::move(result_);
  }

 private:
  void note_pairs() {
    for (const Assessment& each : evidence_.assessments().all) {
      const Observation& observed = *each.observed;
      const std::pair ends(observed.path.from, observed.path.to);
      if (each.other_cause == OtherCause::degraded_link)
        result_.pair_outcomes[ends] = PairOutcome::blamed;
      if (each.good && observed.exclusive) {
        const auto& links = fabric_.route(observed.path).unconfirmed_links;
        passed_by_the_tables_.insert(links.begin(), links.end());
      }
      if (!observed.retest && each.may_have_collided && !is_broken(each.symptom))
        result_.pair_outcomes.emplace(ends, PairOutcome::collided);
      if (!observed.retest || observed.traffic != RetestTraffic::same ||
          std::isnan(observed.figure))
        continue;
      double& best = result_.retested.try_emplace(ends, observed.figure).first->second;
      best = parameters_.timed ? std::min(best, observed.figure) : std::max(best, observed.figure);
    }
  }

  void add_rows(const AssessmentList& assessments, bool through, Diagnosis& diagnosis) const {
    for (const Assessment* each : assessments) {
      const Observation& observed = *each->observed;
      diagnosis.observations.push_back({.window = observed.window,
                                        .transmitter = observed.path.from,
                                        .receiver = observed.path.to,
                                        .src_port = observed.path.key.src_port,
                                        .dst_port = observed.path.key.dst_port,
                                        .through = through,
                                        .retest = observed.retest,
                                        .alone = each->alone,
                                        .symptom = each->symptom,
                                        .figure = if_known(observed.figure),
                                        .loss = if_known(observed.loss()),
                                        .route = fabric_.describe(fabric_.route(observed.path))});
    }
  }

  /// Sets the figures, from the flows that ran alone if there are any. Returns their mean share.
  double measure(AssessmentList bad, Diagnosis& diagnosis) const {
    std::erase_if(bad, [](const Assessment* each) { return each->symptom == FindingKind::none; });
    if (std::ranges::any_of(bad, &Assessment::alone))
      std::erase_if(bad, [](auto* each) { return !each->alone; });
    if (diagnosis.kind != FindingKind::slow) return 0;
    if (diagnosis.part.kind == PartKind::nic) keep_the_fastest(bad, diagnosis.part.index);
    Mean share;
    Mean usual;
    Mean figure;
    for (const Assessment* each : bad) {
      share.add(if_known(each->share));
      usual.add(if_known(each->usual));
      figure.add(if_known(each->observed->figure));
    }
    diagnosis.usual = usual.value();
    if (!parameters_.totals.empty() && !diagnosis.usual) {
      diagnosis.share_of_total = share.value();
    } else {
      diagnosis.measured = figure.value();
    }
    return share.value().value_or(0);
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
      return !each->other_traffic.empty() && !is_broken(each->other_traffic.back()->symptom);
    });
    return proof.reproduces && tiny_passes ? FindingKind::small_mtu : FindingKind::unreachable;
  }

  /// Its own connections need packets both ways, so its cable is sound.
  bool refuses_connections(const Suspect& suspect) const {
    return suspect.part.is_on_a_host() && suspect.part.direction != Direction::both &&
           std::ranges::all_of(suspect.paths, [&](const PathHistory* each) {
             const NicSide own =
                 sides_of(each->path).at(suspect.part.direction == Direction::tx ? 0 : 1);
             return each->assessments.back()->observed->status == FlowStatus::connect_failed &&
                    evidence_.is_free_of(FindingKind::unreachable, own.facing(own.rank));
           });
  }

  /// A NIC's retests may all have been fine, and so be no part of its evidence.
  bool was_retested(const Part& part) const {
    return part.kind == PartKind::nic &&
           std::ranges::any_of(result_.retested, [&](const auto& each) {
             return each.first.first == part.index || each.first.second == part.index;
           });
  }

  std::vector<Part> links_to_check(const Suspect& suspect) const {
    std::map<int, std::size_t> crossings;
    for (const PathHistory* each : suspect.paths) {
      for (const int link : fabric_.route(each->path).unconfirmed_links) ++crossings[link];
      if (suspect.symptom != FindingKind::unreachable) continue;
      for (const int link : fabric_.route(evidence_.reversed(each->path)).unconfirmed_links)
        ++crossings[link];
    }
    std::vector<Part> links;
    for (const auto& [link, count] : crossings) {
      if (count >= suspect.paths.size() && !passed_by_the_tables_.contains(link))
        links.push_back({PartKind::link, link, Direction::tx});
    }
    return links;
  }

  void diagnose(const Suspect& suspect) {
    const ProofState proof = prove(evidence_, suspect, suspects_, avoided_);
    Diagnosis found{.part = suspect.part,
                    .kind = kind_of(suspect, proof),
                    .alternatives = suspect.alternatives,
                    .link_downs = suspect.link_downs};
    // A connection needs both ways, so its failure does not show which is cut.
    if (found.part.kind == PartKind::uplinks && suspect.symptom == FindingKind::unreachable)
      found.part.direction = Direction::both;
    AssessmentList assessments;
    if (proof.best_path != nullptr)
      assessments.assign(proof.best_path->assessments.rbegin(),
                         proof.best_path->assessments.rend());
    for (const PathHistory* each : suspect.paths) {
      if (each != proof.best_path)
        std::ranges::copy(each->assessments, std::back_inserter(assessments));
    }
    found.by_totals = std::ranges::all_of(assessments, &Assessment::is_by_totals);
    add_rows(assessments, true, found);
    for (const PathHistory* each : proof.around) {
      if (suspect.part.is_indivisible()) add_rows({each->assessments.back()}, false, found);
    }
    if (proof.best_path != nullptr) found.tables = fabric_.route(proof.best_path->path).tables;
    if (!suspect.part.is_indivisible()) found.links_to_check = links_to_check(suspect);
    const double share = measure(assessments, found);

    // A NIC that an earlier window has proved faulty needs no new experiment.
    const bool is_known = is_among(suspect.part, accused_);
    if (is_known) found.alternatives.clear();
    const bool is_direct = suspect.link_downs > 0 || suspect.symptom == FindingKind::corrupting;
    const bool retested = std::ranges::any_of(found.observations, &ObservationRecord::retest) ||
                          was_retested(suspect.part);
    found.why_unproven = refuses_connections(suspect)      ? WhyUnproven::one_way_connections
                         : proof.is_complete() || is_known ? WhyUnproven::none
                         : proof.reproduces                ? WhyUnproven::no_control
                         : retested                        ? WhyUnproven::not_reproduced
                                                           : WhyUnproven::not_retested;
    if (found.why_unproven == WhyUnproven::none)
      found.proof = is_direct ? Proof::direct : Proof::experiment;
    const double usual = parameters_.as_floors_count(evidence_.assessments().usual_alone);
    const bool is_grave =
        found.kind != FindingKind::slow || share < parameters_.fails_below ||
        (usual > parameters_.failing_floor && share * usual < parameters_.failing_floor);
    if (is_broken(suspect.symptom) || ((proof.reproduces || is_known) && is_grave))
      found.severity = Verdict::fail;

    for (const PathHistory* each : suspect.paths)
      result_.pair_outcomes[{each->path.from, each->path.to}] =
          proof.reproduces ? PairOutcome::blamed : PairOutcome::suspected;
    if (is_reported(suspect, found, share)) result_.diagnoses.push_back(std::move(found));
  }

  /// Where no retests run, only what is far behind its like is a finding. The rest is not cleared.
  bool is_reported(const Suspect& suspect, const Diagnosis& found, double share) {
    if (found.why_unproven != WhyUnproven::not_retested || is_broken_or_stalled(suspect.symptom))
      return true;
    if (suspect.is_hinted && parameters_.totals.empty() &&
        (found.kind == FindingKind::lossy || share > threshold::far_behind))
      may_collide_.emplace(suspect.part, found.kind);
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
  AssessmentList assessments_where(Chosen&& chosen) const {
    AssessmentList assessments;
    for (const Assessment& each : evidence_.assessments().all) {
      if (chosen(each)) assessments.push_back(&each);
    }
    return assessments;
  }

  void find_apart_rails() {
    Diagnosis found{
        .kind = FindingKind::isolated_rails, .severity = Verdict::fail, .proof = Proof::direct};
    add_rows(assessments_where([](const Assessment& each) {
               return each.other_cause == OtherCause::rails_apart && !each.observed->retest;
             }),
             true, found);
    if (!found.observations.empty()) result_.diagnoses.push_back(std::move(found));
  }

  void find_rerouted() {
    Diagnosis found{.kind = FindingKind::rerouted, .proof = Proof::direct};
    add_rows(assessments_where([&](const Assessment& each) {
               return fabric_.route(each.observed->path).tables == TableStanding::rerouted;
             }),
             true, found);
    if (!found.observations.empty()) result_.diagnoses.push_back(std::move(found));
  }

  void find_busy_port(Rank rank, double share) {
    if (evidence_.is_cleared({rank, Direction::tx}) && evidence_.is_cleared({rank, Direction::rx}))
      return;
    Diagnosis found{.part = {PartKind::nic, rank}, .kind = FindingKind::busy, .measured = share};
    add_rows(assessments_where([&](const Assessment& each) {
               return each.other_cause == OtherCause::foreign_traffic &&
                      (each.observed->path.from == rank || each.observed->path.to == rank);
             }),
             true, found);
    result_.diagnoses.push_back(std::move(found));
  }

  /// Says whether something other than the NIC could have held them back. Its total is safe from
  /// collisions only over many keys, or on its own switch.
  bool may_be_chance(const AssessmentList& assessments) const {
    // Timed flows put no load on a host, and what delayed them was not their NIC.
    if (parameters_.timed) return true;
    if (parameters_.totals.empty()) {
      AssessmentList telling = assessments;
      std::erase_if(telling, [](const Assessment* each) { return each->contended; });
      // A flow that had its hosts to itself met no load that its retest lacked.
      return flows_in(telling) < threshold::confirmations &&
             std::ranges::none_of(telling, &Assessment::shares_hosts);
    }
    std::set<KeyedPath> keys;
    for (const Assessment* each : assessments) keys.insert(each->observed->path);
    return std::ssize(keys) < threshold::keys_at_a_time &&
           std::ranges::all_of(assessments,
                               [](auto* each) { return each->share > threshold::far_behind; }) &&
           std::ranges::any_of(
               keys, [&](const KeyedPath& key) { return !fabric_.route(key).stays_in_switch(); });
  }

  /// Finds the sides whose flows in the case were all slow, and of which no suspect is the cause.
  void find_slow_under_load() {
    std::map<Part, AssessmentList> slow;
    std::vector<bool> had_another(2 * static_cast<std::size_t>(fabric_.size()));
    for (const Assessment& each : evidence_.assessments().all) {
      const auto sides = sides_of(each.observed->path);
      const auto outcome =
          result_.pair_outcomes.find({each.observed->path.from, each.observed->path.to});
      if (each.observed->retest || is_graver(each.symptom, FindingKind::slow) ||
          (outcome != result_.pair_outcomes.end() && outcome->second != PairOutcome::collided))
        continue;
      for (std::size_t end = 0; end < sides.size(); ++end) {
        if (each.symptom == FindingKind::none || each.clears_nics.at(end)) {
          had_another[sides.at(end).index()] = true;
        } else if (each.other_cause != OtherCause::foreign_traffic) {
          slow[{PartKind::nic, sides.at(end).rank, sides.at(end).direction}].push_back(&each);
        }
      }
    }
    std::erase_if(slow, [&](const auto& each) {
      const NicSide side{each.first.index, each.first.direction};
      // A slow direction also delays the acknowledgements of the other.
      return had_another[side.index()] || avoided_.contains(side) ||
             avoided_.contains(side.facing(side.rank)) ||
             flows_in(each.second) < threshold::confirmations;
    });
    for (const auto& [part, assessments] : slow) {
      const bool by_worker = !evidence_.is_cleared({part.index, part.direction});
      const auto is_excused = [](const Assessment* each) {
        return each->other_cause == OtherCause::worker;
      };
      // Workers that were held up in the case explain a NIC that is fine alone.
      if (parameters_.retests == 0 || by_worker != std::ranges::any_of(assessments, is_excused) ||
          (!by_worker && may_be_chance(assessments)))
        continue;
      Diagnosis found{.part = part,
                      .kind = FindingKind::slow,
                      .why_unproven = by_worker ? WhyUnproven::worker : WhyUnproven::under_load};
      add_rows(assessments, true, found);
      measure(assessments, found);
      result_.diagnoses.push_back(std::move(found));
    }
  }

  /// Makes one finding about the cluster of the chosen ones, if there are more than `most`.
  template <class Chosen>
  void gather(FindingKind kind, std::int64_t most, Chosen&& is_chosen) {
    auto& all = result_.diagnoses;
    if (std::ranges::count_if(all, is_chosen) <= most) return;
    Diagnosis whole{.kind = kind, .why_unproven = WhyUnproven::not_retested};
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
  AvoidedParts avoided_;
  /// Collisions of our own flows would explain these suspects as well.
  std::set<std::pair<Part, FindingKind>> may_collide_;
  /// Unconfirmed tables lead good flows across these links.
  std::set<int> passed_by_the_tables_;
  Conclusions result_;
};

}  // namespace

Conclusions conclude(const PathEvidence& evidence, const std::vector<Part>& accused) {
  return Diagnoser(evidence, accused).run();
}

}  // namespace fabricmark
