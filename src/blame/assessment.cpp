#include "blame/assessment.hpp"

#include <algorithm>
#include <utility>

#include "blame/usual_speed.hpp"

namespace fabricmark {
namespace {

/// So many flows of one window can show what is usual.
constexpr std::size_t fewest_peers = 3;

class Assessor {
 public:
  Assessor(const Fabric& fabric, const BlameParameters& parameters,
           std::span<const Observation> observations, std::span<const Sharing> sharing)
      : fabric_(fabric), parameters_(parameters) {
    for (std::size_t index = 0; index < observations.size(); ++index) {
      const Observation& observed = observations[index];
      const bool contended = sharing[index].links || (!observed.retest && parameters.shares_nics) ||
                             (!observed.exclusive && leaves_switch(observed));
      const bool may_have_collided = contended || sharing[index].unknown_links;
      result_.all.push_back({.observed = &observed,
                             .contended = contended,
                             .may_have_collided = may_have_collided,
                             .alone = observed.exclusive && !may_have_collided &&
                                      !sharing[index].way_back && !sharing[index].hosts,
                             .shares_hosts = sharing[index].hosts,
                             .is_by_totals = !observed.retest && !parameters.totals.empty()});
    }
  }

  Assessments run() && {
    if (parameters_.judges_speed) {
      find_host_limit();
      find_usual_speeds();
      if (parameters_.earlier) raise_usual_speeds(*parameters_.earlier);
    }
    for (Assessment& each : result_.all) assess_speed(each);
    find_overflows();
    count_stalls();
    for (Assessment& each : result_.all) assess_symptom(each);
    for (Assessment& each : result_.all) find_other_cause(each);
    find_flows_on_degraded_links();
    return std::move(result_);
  }

 private:
  bool leaves_switch(const Observation& observed) const {
    return fabric_.switch_of(observed.path.from) != fabric_.switch_of(observed.path.to);
  }

  bool is_between_known_switches(const Observation& observed) const {
    return leaves_switch(observed) && fabric_.is_known(fabric_.switch_of(observed.path.from)) &&
           fabric_.is_known(fabric_.switch_of(observed.path.to));
  }

  /// The score is NaN for a flow whose speed says nothing.
  double score_of(const Observation& observed) const {
    if (is_failure(observed.status) || observed.traffic != RetestTraffic::same) return NAN;
    if (parameters_.timed) return 1 / observed.figure;
    if (parameters_.ceilings.empty()) return observed.figure;
    if (!std::isnan(observed.ceiling)) return observed.figure / observed.ceiling;
    const auto [tx, rx] = sides_of(observed.path);
    return observed.figure /
           std::min(parameters_.ceilings[tx.index()], parameters_.ceilings[rx.index()]);
  }

  /// Where the tree is hidden, it takes NICs that are slow together and do better alone.
  void find_host_limit() {
    std::vector<double> together;
    std::vector<double> alone;
    for (const Assessment& each : result_.all) {
      if (parameters_.may_hide_a_limit && !each.is_by_totals &&
          (each.observed->retest || each.shares_hosts))
        (each.shares_hosts ? together : alone).push_back(score_of(*each.observed));
    }
    const double shared = usual_speed_of(together).score;
    result_.hosts_may_limit_nics =
        shared >= threshold::hidden_limit && shared < threshold::expected_of_ceiling;
    const double by_itself = usual_speed_of(alone).score;
    const bool is_better_alone =
        shared < threshold::slow * by_itself ||
        (shared < threshold::usual_of_ceiling && by_itself >= threshold::usual_of_ceiling);
    result_.hosts_limit_nics =
        parameters_.hosts_limit_nics || (result_.hosts_may_limit_nics && is_better_alone);
    for (Assessment& each : result_.all)
      each.is_limited_by_host = result_.hosts_limit_nics && each.shares_hosts;
  }

  /// Trunks may be slower than NICs by design, so flows between switches have a usual speed of
  /// their own. Retests can only raise either, since many of them are of faulty parts.
  void find_usual_speeds() {
    std::vector<double> in_case;
    std::vector<double> uncontended;
    std::vector<double> retested;
    std::array<std::vector<double>, 2> by_reach;
    std::map<std::int32_t, std::vector<double>> by_retest;
    for (const Assessment& each : result_.all) {
      const Observation& observed = *each.observed;
      const double score = score_of(observed);
      if (std::isnan(score) || each.is_by_totals) continue;
      (observed.retest ? by_retest[observed.window] : in_case).push_back(score);
      if (!observed.exclusive || each.is_limited_by_host) continue;
      const bool across = is_between_known_switches(observed);
      (observed.retest ? retested : by_reach[across ? 1 : 0]).push_back(score);
      if (!observed.retest && !each.contended) uncontended.push_back(score);
      result_.usual_is_uncontended = result_.usual_is_uncontended || !each.contended;
    }
    const UsualSpeed usual = usual_speed_of(in_case);
    result_.usual_in_case = usual.score;
    // Collisions scatter the rates more than any NIC does.
    noise_ =
        uncontended.size() > 2 * fewest_peers ? usual_speed_of(uncontended).noise : usual.noise;
    if (retested.size() > 2 * fewest_peers)
      noise_ = std::min(noise_, usual_speed_of(retested).noise);
    double& alone = result_.usual_alone;
    const double planned_across = usual_speed_of(by_reach[1]).score;
    alone = std::max(planned_across, usual_speed_of(by_reach[0]).score);
    // A case that has no such flow, or only some that may have collided, begins with controls.
    bool is_control = alone == 0 || usual.score < parameters_.floor;
    for (auto& [window, scores] : by_retest) {
      std::ranges::sort(scores, std::greater());
      // A short flow can be fast by chance, so it takes two to raise the usual speed.
      if (std::exchange(is_control, false)) {
        alone = std::max(alone, usual_speed_of(scores).score);
      } else if (scores.size() >= fewest_peers) {
        alone = std::max(alone, std::min(usual_speed_of(scores).score, scores[1]));
      }
    }
    // Each NIC then has its own retest, and a window may have only one.
    if (result_.hosts_limit_nics) alone = std::max(alone, usual_speed_of(retested).score);
    const double across = std::max(planned_across, usual_across_switches());
    result_.usual_across = across > 0 ? std::min(across, alone) : alone;
    result_.slow_below = std::min(parameters_.slow_below, 1 - threshold::deviations * noise_);
  }

  /// What was slow in the earlier run is slow in this one, however many of its flows are so.
  void raise_usual_speeds(const HealthyScores& earlier) {
    result_.slow_below = std::max(result_.slow_below, earlier.slow_below);
    const auto raise = [&](double& usual, double then) {
      usual = std::max(usual, then * earlier.slow_below / result_.slow_below);
    };
    raise(result_.usual_in_case, earlier.in_case);
    raise(result_.usual_alone, earlier.alone);
    raise(result_.usual_across, earlier.across_switches);
  }

  /// Each route counts once, since bad ones are retested most. Two that keep up with the NICs show
  /// that trunks can.
  double usual_across_switches() const {
    std::map<std::pair<std::vector<int>, KeyedPath>, double> by_route;
    for (const Assessment& each : result_.all) {
      const Observation& observed = *each.observed;
      if (!each.could_fill_links() || !is_between_known_switches(observed)) continue;
      const Route& route = fabric_.route(observed.path);
      double& best = by_route[{route.links, route.stretches.empty() ? KeyedPath() : observed.path}];
      best = std::fmax(best, score_of(observed));
    }
    std::vector<double> scores;
    scores.reserve(by_route.size());
    for (const auto& [route, score] : by_route) scores.push_back(score);
    const auto keeps_up = [&](double score) {
      return score >= threshold::expected_of_ceiling * result_.usual_alone;
    };
    return std::ranges::count_if(scores, keeps_up) >= threshold::confirmations
               ? result_.usual_alone
               : usual_speed_of(scores).score;
  }

  double slow_threshold(double usual) const {
    const double by_peers = result_.slow_below;
    // A floor that the usual flow misses is the cluster's matter.
    const double floor = parameters_.floor / parameters_.as_floors_count(usual);
    return floor < 1 - noise_ ? std::max(by_peers, floor) : by_peers;
  }

  void assess_totals(Assessment& assessment) const {
    assessment.good = true;
    std::size_t end = 0;
    for (const NicSide side : sides_of(assessment.observed->path)) {
      const NicSideComparison& total = parameters_.totals[side.index()];
      const double line = std::min(parameters_.slow_below,
                                   total.is_bottleneck ? threshold::behind : threshold::far_behind);
      assessment.share = std::fmin(assessment.share, total.plain_share);
      // A slow port overflows, which explains its losses.
      if (total.is_lossy && assessment.symptom == FindingKind::none)
        assessment.symptom = FindingKind::lossy;
      if (total.share < (total.is_congested ? std::min(line, threshold::far_behind) : line))
        assessment.symptom = FindingKind::slow;
      assessment.keeps_up.at(end) = !(total.plain_share < parameters_.clears_from);
      assessment.nic_shares.at(end) = total.share;
      assessment.clears_nics.at(end++) = !(total.plain_share < line) && !total.is_lossy;
    }
  }

  /// Returns the lowest score that was usual for a NIC in the run that is retested, or else 0.
  double score_in_earlier_run() const {
    const HealthyScores earlier = parameters_.earlier.value_or(HealthyScores());
    return earlier.alone > 0 ? std::min(earlier.in_case, earlier.alone) : earlier.in_case;
  }

  void assess_speed(Assessment& assessment) const {
    const Observation& observed = *assessment.observed;
    if (!parameters_.judges_speed) {
      assessment.good = true;
      assessment.clears_nics = {true, true};
      return;
    }
    if (assessment.is_by_totals) return assess_totals(assessment);
    // Where the CPU sets the rate, a flow alone is faster than any beside others.
    const bool by_case = !observed.exclusive || assessment.is_limited_by_host ||
                         (!observed.retest && parameters_.slow_below < threshold::slow);
    const double of_nics = by_case ? result_.usual_in_case : result_.usual_alone;
    const bool by_trunks =
        is_between_known_switches(observed) && observed.exclusive && !assessment.is_limited_by_host;
    const double usual = by_trunks ? std::min(of_nics, result_.usual_across) : of_nics;
    const double score = score_of(observed);
    if (usual == 0 || std::isnan(score)) return;
    assessment.share = score / usual;
    const double before = score_in_earlier_run();
    assessment.keeps_up.fill(score >= parameters_.clears_from * std::max(of_nics, before) &&
                             (parameters_.timed || score >= parameters_.stated_floor()));
    if (!assessment.contended && !assessment.is_limited_by_host)
      assessment.nic_shares.fill(score / std::max(usual, by_trunks ? 0 : before));
    if (score > 0)
      assessment.usual = parameters_.timed ? 1 / usual : observed.figure / assessment.share;
    const double line = slow_threshold(usual);
    const double clear = line + std::min(threshold::deviations * noise_, (1 - line) / 2);
    if (assessment.is_limited_by_host && parameters_.retests > 0) return assess_limited(assessment);
    if (assessment.share < line) assessment.symptom = FindingKind::slow;
    assessment.good = assessment.share >= clear;
    assessment.clears_nics.fill(score / of_nics >= clear);
  }

  /// NICs need not divide a host's limit evenly, and a slow one may still reach its part. So the
  /// case that surveys the fabric clears each by a retest.
  void assess_limited(Assessment& assessment) const {
    assessment.good = assessment.share >= threshold::behind;
    if (!assessment.good) assessment.symptom = FindingKind::slow;
    assessment.clears_nics.fill(assessment.good && !parameters_.surveys_links);
  }

  bool has_lost(const Observation& observed) const {
    return parameters_.loss_limit && observed.losses >= threshold::fewest_losses &&
           observed.loss() > *parameters_.loss_limit;
  }

  /// Loss that ends when a key is paced came from a queue that we filled, and so may twice as much
  /// on other keys. The paced flow must be long enough to have shown it.
  void find_overflows() {
    std::map<KeyedPath, std::pair<double, double>> paced;
    for (const Assessment& each : result_.all) {
      if (each.observed->traffic != RetestTraffic::paced || is_failure(each.observed->status))
        continue;
      paced[each.observed->path].first += each.observed->losses;
      paced[each.observed->path].second += each.observed->packets;
    }
    for (const Assessment& each : result_.all) {
      const auto tried = paced.find(each.observed->path);
      if (tried == paced.end() || !has_lost(*each.observed)) continue;
      const auto [losses, packets] = tried->second;
      if (losses > 0 || packets * each.observed->loss() < threshold::most_tries) continue;
      overflow_when_slow_ = std::max(overflow_when_slow_, 2 * each.observed->loss());
      if (each.symptom == FindingKind::none)
        overflow_ = std::max(overflow_, 2 * each.observed->loss());
    }
  }

  bool has_stalled(const Observation& observed) const {
    return parameters_.judges_stalls && observed.stall_seconds >= threshold::stall_seconds;
  }

  void count_stalls() {
    for (const Assessment& each : result_.all) {
      if (!each.is_by_totals) continue;
      for (const NicSide side : sides_of(each.observed->path))
        stalled_less_moving_[{each.observed->window, side.index()}] +=
            has_stalled(*each.observed) ? 1 : -1;
    }
  }

  /// One flow of many on a NIC can lose out to the others for long, but most of them cannot.
  bool is_an_outage(const Assessment& assessment) const {
    const Observation& observed = *assessment.observed;
    return has_stalled(observed) &&
           (!assessment.is_by_totals ||
            std::ranges::any_of(sides_of(observed.path), [&](NicSide side) {
              return stalled_less_moving_.at({observed.window, side.index()}) >=
                     threshold::confirmations;
            }));
  }

  void assess_symptom(Assessment& assessment) {
    const Observation& observed = *assessment.observed;
    const bool slow = assessment.symptom == FindingKind::slow;
    if (observed.status == FlowStatus::corrupt) {
      assessment.symptom = FindingKind::corrupting;
    } else if (is_failure(observed.status)) {
      assessment.symptom = FindingKind::unreachable;
    } else if (observed.traffic != RetestTraffic::same) {
      const bool lost = observed.traffic == RetestTraffic::paced && observed.losses > 0;
      assessment.symptom = lost ? FindingKind::lossy : FindingKind::none;
    } else if (!assessment.is_by_totals && has_lost(observed) &&
               observed.loss() > (slow ? overflow_when_slow_ : overflow_)) {
      assessment.symptom = FindingKind::lossy;
    } else if (is_an_outage(assessment)) {
      assessment.symptom = FindingKind::intermittent;
    }
    if (assessment.symptom != FindingKind::unreachable)
      result_.connected_rails.insert(rails_of(fabric_, observed.path));
    if (assessment.symptom == FindingKind::none) return;
    assessment.good = false;
    // The NIC at one end of a slow flow may still have its full total.
    if (!assessment.is_by_totals || is_broken_or_stalled(assessment.symptom))
      assessment.clears_nics = {};
    if (is_broken(assessment.symptom)) return;
    for (const auto& [rank, share] : {std::pair(observed.path.from, observed.foreign_tx),
                                      {observed.path.to, observed.foreign_rx}}) {
      // What a sender resent looks like another job's bytes.
      if (rank == observed.path.from && assessment.symptom != FindingKind::slow) continue;
      if (share > threshold::foreign_share && explains_half(assessment, share))
        result_.busy_ports[rank] = std::max<double>(result_.busy_ports[rank], share);
    }
  }

  static bool explains_half(const Assessment& assessment, double share_of_window) {
    return !(2 * share_of_window < 1 - assessment.share);
  }

  void find_other_cause(Assessment& assessment) const {
    const Observation& observed = *assessment.observed;
    if (assessment.symptom == FindingKind::unreachable &&
        result_.rails_may_be_apart(fabric_, observed.path))
      assessment.other_cause = OtherCause::rails_apart;
    if (assessment.symptom == FindingKind::none || is_broken(assessment.symptom)) return;
    const bool worker_was_away =
        assessment.symptom == FindingKind::intermittent
            ? 2 * observed.paused_seconds > observed.stall_seconds
            : assessment.symptom == FindingKind::slow &&
                  (observed.out_of_cpu ||
                   explains_half(assessment, observed.paused_seconds / observed.seconds));
    if (worker_was_away) assessment.other_cause = OtherCause::worker;
    if (result_.busy_ports.contains(observed.path.from) ||
        result_.busy_ports.contains(observed.path.to))
      assessment.other_cause = OtherCause::foreign_traffic;
  }

  /// A link that is known to be narrow or slow explains the slow flows that may cross it, and the
  /// low totals of their NICs.
  void find_flows_on_degraded_links() {
    if (parameters_.degraded_links.empty()) return;
    std::set<std::size_t> sides;
    for (Assessment& each : result_.all) {
      const bool is_slow = each.symptom == FindingKind::slow;
      if (!is_slow && (!each.is_by_totals || (each.clears_nics[0] && each.clears_nics[1])))
        continue;
      for (const int link : fabric_.candidate_links(each.observed->path).links) {
        if (!parameters_.degraded_links.contains(link)) continue;
        if (is_slow) each.other_cause = OtherCause::degraded_link;
        result_.slowing_links.insert(link);
        for (const NicSide side : sides_of(each.observed->path)) sides.insert(side.index());
      }
    }
    for (Assessment& each : result_.all) {
      const auto [tx, rx] = sides_of(each.observed->path);
      if (each.symptom == FindingKind::slow && each.is_by_totals &&
          (each.clears_nics[0] || sides.contains(tx.index())) &&
          (each.clears_nics[1] || sides.contains(rx.index())))
        each.other_cause = OtherCause::degraded_link;
    }
  }

  const Fabric& fabric_;
  const BlameParameters& parameters_;
  Assessments result_;
  double noise_ = 0;
  /// The share of its packets that a flow may lose to queues of our own.
  double overflow_ = 0;
  double overflow_when_slow_ = 0;
  /// The key is the window and the NicSide::index.
  std::map<std::pair<std::int32_t, std::size_t>, int> stalled_less_moving_;
};

}  // namespace

std::pair<int, int> rails_of(const Fabric& fabric, const KeyedPath& path) {
  return std::minmax({fabric.rail_of(path.from), fabric.rail_of(path.to)});
}

bool Assessments::rails_may_be_apart(const Fabric& fabric, const KeyedPath& path) const {
  const auto rails = rails_of(fabric, path);
  return rails.first != rails.second && !connected_rails.contains(rails);
}

Assessments assess(const Fabric& fabric, const BlameParameters& parameters,
                   std::span<const Observation> observations, std::span<const Sharing> sharing) {
  return Assessor(fabric, parameters, observations, sharing).run();
}

}  // namespace fabricmark
