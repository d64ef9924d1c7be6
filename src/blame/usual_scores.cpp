#include "blame/usual_scores.hpp"

#include <algorithm>
#include <utility>

#include "blame/usual_speed.hpp"

namespace fabricmark {
namespace {

/// So many flows of one window can show what is usual.
constexpr std::size_t fewest_peers = 3;

class UsualScores {
 public:
  UsualScores(const Fabric& fabric, const BlameParameters& parameters, Assessments& result)
      : fabric_(fabric), parameters_(parameters), result_(result) {}

  double find() {
    find_host_limit();
    find_usual_speeds();
    if (parameters_.earlier) raise_usual_speeds(*parameters_.earlier);
    return noise_;
  }

 private:
  /// Where the tree is hidden, it takes NICs that are slow together and do better alone.
  void find_host_limit() {
    std::vector<double> together;
    std::vector<double> alone;
    for (const Assessment& each : result_.all) {
      if (parameters_.may_hide_a_limit && !each.is_by_totals &&
          (each.observed->retest || each.shares_hosts))
        (each.shares_hosts ? together : alone)
            .push_back(score_of_flow(parameters_, *each.observed));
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
      const double score = score_of_flow(parameters_, observed);
      if (std::isnan(score) || each.is_by_totals) continue;
      (observed.retest ? by_retest[observed.window] : in_case).push_back(score);
      if (!observed.exclusive || each.is_limited_by_host) continue;
      const bool across = is_between_known_switches(fabric_, observed);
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
      if (!each.could_fill_links() || !is_between_known_switches(fabric_, observed)) continue;
      const Route& route = fabric_.route(observed.path);
      double& best = by_route[{route.links, route.stretches.empty() ? KeyedPath() : observed.path}];
      best = std::fmax(best, score_of_flow(parameters_, observed));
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

  const Fabric& fabric_;
  const BlameParameters& parameters_;
  Assessments& result_;
  double noise_ = 0;
};

}  // namespace

double score_of_flow(const BlameParameters& parameters, const Observation& observed) {
  if (is_failure(observed.status) || observed.traffic != RetestTraffic::same) return NAN;
  if (parameters.timed) return 1 / observed.figure;
  if (parameters.ceilings.empty()) return observed.figure;
  if (!std::isnan(observed.ceiling)) return observed.figure / observed.ceiling;
  const auto [tx, rx] = sides_of(observed.path);
  return observed.figure /
         std::min(parameters.ceilings[tx.index()], parameters.ceilings[rx.index()]);
}

bool is_between_known_switches(const Fabric& fabric, const Observation& observed) {
  const auto from = fabric.switch_of(observed.path.from);
  const auto to = fabric.switch_of(observed.path.to);
  return from != to && fabric.is_known(from) && fabric.is_known(to);
}

double find_usual_scores(const Fabric& fabric, const BlameParameters& parameters,
                         Assessments& assessments) {
  return UsualScores(fabric, parameters, assessments).find();
}

}  // namespace fabricmark
