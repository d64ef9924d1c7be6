#include "blame/readings.hpp"

#include <algorithm>
#include <utility>

#include "blame/usual_speed.hpp"

namespace fabricmark {
namespace {

/// So many flows of one window can show what is usual.
constexpr std::size_t fewest_peers = 3;

class Reader {
 public:
  Reader(const Fabric& fabric, const BlameParameters& parameters,
         std::span<const Observation> observations, std::span<const Sharing> sharing)
      : fabric_(fabric), parameters_(parameters), sharing_(sharing) {
    for (std::size_t index = 0; index < observations.size(); ++index) {
      const Observation& seen = observations[index];
      const bool contended = sharing[index].links || (!seen.retest && parameters.shares_nics) ||
                             (!seen.exclusive && leaves_switch(seen));
      const bool may_have_collided = contended || sharing[index].unknown_links;
      made_.all.push_back({.seen = &seen,
                           .contended = contended,
                           .may_have_collided = may_have_collided,
                           .alone = seen.exclusive && !may_have_collided &&
                                    !sharing[index].way_back && !sharing[index].hosts,
                           .is_by_totals = is_by_totals(seen)});
    }
  }

  Readings read() && {
    if (parameters_.judges_speed) {
      find_host_limit();
      find_usual_speeds();
    }
    for (Reading& each : made_.all) read_speed(each);
    find_overflows();
    count_stalls();
    for (Reading& each : made_.all) read_symptom(each);
    for (Reading& each : made_.all) excuse(each);
    return std::move(made_);
  }

 private:
  bool is_by_totals(const Observation& seen) const {
    return !seen.retest && !parameters_.totals.empty();
  }

  bool leaves_switch(const Observation& seen) const {
    return fabric_.switch_of(seen.path.from) != fabric_.switch_of(seen.path.to);
  }

  bool is_between_known_switches(const Observation& seen) const {
    return leaves_switch(seen) && fabric_.is_known(fabric_.switch_of(seen.path.from)) &&
           fabric_.is_known(fabric_.switch_of(seen.path.to));
  }

  /// NaN for a flow whose speed says nothing.
  double score_of(const Observation& seen) const {
    if (is_failure(seen.status) || seen.traffic != RetestTraffic::same) return NAN;
    if (parameters_.timed) return 1 / seen.figure;
    if (parameters_.ceilings.empty()) return seen.figure;
    if (!std::isnan(seen.ceiling)) return seen.figure / seen.ceiling;
    const auto [tx, rx] = sides_of(seen.path);
    return seen.figure /
           std::min(parameters_.ceilings[tx.index()], parameters_.ceilings[rx.index()]);
  }

  /// Where the tree is hidden, it takes NICs that are slow together and do better alone.
  void find_host_limit() {
    std::vector<double> together;
    std::vector<double> alone;
    for (std::size_t index = 0; index < sharing_.size() && parameters_.may_hide_a_limit; ++index) {
      const Observation& seen = *made_.all[index].seen;
      if (!is_by_totals(seen) && (seen.retest || sharing_[index].hosts))
        (sharing_[index].hosts ? together : alone).push_back(score_of(seen));
    }
    const double shared = usual_speed_of(together).score;
    made_.hosts_may_limit_nics =
        shared >= threshold::hidden_limit && shared < threshold::expected_of_ceiling;
    const double by_itself = usual_speed_of(alone).score;
    const bool is_better_alone =
        shared < threshold::slow * by_itself ||
        (shared < threshold::usual_of_ceiling && by_itself >= threshold::usual_of_ceiling);
    made_.hosts_limit_nics =
        parameters_.hosts_limit_nics || (made_.hosts_may_limit_nics && is_better_alone);
    for (std::size_t index = 0; index < sharing_.size(); ++index)
      made_.all[index].is_limited_by_host = made_.hosts_limit_nics && sharing_[index].hosts;
  }

  /// Trunks may be slower than NICs by design, so flows between switches have a usual speed of
  /// their own. Retests can only raise either, since many of them are of faulty parts.
  void find_usual_speeds() {
    std::vector<double> in_case;
    std::vector<double> uncontended;
    std::vector<double> retested;
    std::array<std::vector<double>, 2> by_reach;
    std::map<std::int32_t, std::vector<double>> by_retest;
    for (const Reading& each : made_.all) {
      const Observation& seen = *each.seen;
      const double score = score_of(seen);
      if (std::isnan(score) || is_by_totals(seen)) continue;
      (seen.retest ? by_retest[seen.window] : in_case).push_back(score);
      if (!seen.exclusive || each.is_limited_by_host) continue;
      const bool across = is_between_known_switches(seen);
      (seen.retest ? retested : by_reach[across ? 1 : 0]).push_back(score);
      if (!seen.retest && !each.contended) uncontended.push_back(score);
      made_.usual_is_uncontended = made_.usual_is_uncontended || !each.contended;
    }
    const UsualSpeed usual = usual_speed_of(in_case);
    made_.usual_in_case = usual.score;
    // Collisions scatter the rates more than any NIC does.
    noise_ =
        uncontended.size() > 2 * fewest_peers ? usual_speed_of(uncontended).noise : usual.noise;
    if (retested.size() > 2 * fewest_peers)
      noise_ = std::min(noise_, usual_speed_of(retested).noise);
    double& alone = made_.usual_alone;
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
    if (made_.hosts_limit_nics) alone = std::max(alone, usual_speed_of(retested).score);
    across_ = std::max(planned_across, usual_across_switches());
    across_ = across_ > 0 ? std::min(across_, alone) : alone;
  }

  /// Each route counts once, since bad ones are retested most. Two that keep up with the NICs show
  /// that trunks can.
  double usual_across_switches() const {
    std::map<std::pair<std::vector<int>, KeyedPath>, double> by_route;
    for (const Reading& each : made_.all) {
      const Observation& seen = *each.seen;
      if (!each.could_fill_links() || !is_between_known_switches(seen)) continue;
      const Route& route = fabric_.route(seen.path);
      double& best = by_route[{route.links, route.stretches.empty() ? KeyedPath() : seen.path}];
      best = std::fmax(best, score_of(seen));
    }
    std::vector<double> scores;
    scores.reserve(by_route.size());
    for (const auto& [route, score] : by_route) scores.push_back(score);
    const auto keeps_up = [&](double score) {
      return score >= threshold::expected_of_ceiling * made_.usual_alone;
    };
    return std::ranges::count_if(scores, keeps_up) >= threshold::confirmations
               ? made_.usual_alone
               : usual_speed_of(scores).score;
  }

  double slow_line(double usual) const {
    const double by_peers = std::min(parameters_.slow_below, 1 - threshold::deviations * noise_);
    // A floor that the usual flow misses is the cluster's matter.
    const double floor = parameters_.floor / parameters_.held_as(usual);
    return floor < 1 - noise_ ? std::max(by_peers, floor) : by_peers;
  }

  void read_totals(Reading& reading) const {
    reading.good = true;
    std::size_t end = 0;
    for (const NicSide side : sides_of(reading.seen->path)) {
      const SideTotal& total = parameters_.totals[side.index()];
      const double line = std::min(parameters_.slow_below,
                                   total.is_bottleneck ? threshold::behind : threshold::far_behind);
      reading.share = std::fmin(reading.share, total.plain_share);
      // A slow port overflows, which explains its losses.
      if (total.is_lossy && reading.symptom == FindingKind::none)
        reading.symptom = FindingKind::lossy;
      if (total.share < (total.is_congested ? std::min(line, threshold::far_behind) : line))
        reading.symptom = FindingKind::slow;
      reading.clears_nics.at(end++) = !(total.plain_share < line) && !total.is_lossy;
    }
  }

  void read_speed(Reading& reading) const {
    const Observation& seen = *reading.seen;
    if (!parameters_.judges_speed) {
      reading.good = true;
      reading.clears_nics = {true, true};
      return;
    }
    if (is_by_totals(seen)) return read_totals(reading);
    // Where the CPU sets the rate, a flow alone is faster than any beside others.
    const bool by_case = !seen.exclusive || reading.is_limited_by_host ||
                         (!seen.retest && parameters_.slow_below < threshold::slow);
    const double of_nics = by_case ? made_.usual_in_case : made_.usual_alone;
    const bool by_trunks =
        is_between_known_switches(seen) && seen.exclusive && !reading.is_limited_by_host;
    const double usual = by_trunks ? std::min(of_nics, across_) : of_nics;
    const double score = score_of(seen);
    if (usual == 0 || std::isnan(score)) return;
    reading.share = score / usual;
    if (score > 0) reading.usual = parameters_.timed ? 1 / usual : seen.figure / reading.share;
    const double line = slow_line(usual);
    const double clear = line + std::min(threshold::deviations * noise_, (1 - line) / 2);
    if (reading.is_limited_by_host && parameters_.retests > 0) return read_limited(reading);
    if (reading.share < line) reading.symptom = FindingKind::slow;
    reading.good = reading.share >= clear;
    reading.clears_nics.fill(score / of_nics >= clear);
  }

  /// NICs need not divide a host's limit evenly, and a slow one may still reach its part. So the
  /// case that surveys the fabric clears each by a retest.
  void read_limited(Reading& reading) const {
    reading.good = reading.share >= threshold::behind;
    if (!reading.good) reading.symptom = FindingKind::slow;
    reading.clears_nics.fill(reading.good && !parameters_.surveys_links);
  }

  bool has_lost(const Observation& seen) const {
    return parameters_.loss_limit && seen.losses >= threshold::fewest_losses &&
           seen.loss() > *parameters_.loss_limit;
  }

  /// Loss that ends when a key is paced came from a queue that we filled, and so may twice as much
  /// on other keys. The paced flow must be long enough to have shown it.
  void find_overflows() {
    std::map<KeyedPath, std::pair<double, double>> paced;
    for (const Reading& each : made_.all) {
      if (each.seen->traffic != RetestTraffic::paced || is_failure(each.seen->status)) continue;
      paced[each.seen->path].first += each.seen->losses;
      paced[each.seen->path].second += each.seen->packets;
    }
    for (const Reading& each : made_.all) {
      const auto tried = paced.find(each.seen->path);
      if (tried == paced.end() || !has_lost(*each.seen)) continue;
      const auto [losses, packets] = tried->second;
      if (losses > 0 || packets * each.seen->loss() < threshold::most_tries) continue;
      overflow_when_slow_ = std::max(overflow_when_slow_, 2 * each.seen->loss());
      if (each.symptom == FindingKind::none) overflow_ = std::max(overflow_, 2 * each.seen->loss());
    }
  }

  bool has_stalled(const Observation& seen) const {
    return parameters_.judges_stalls && seen.stall_seconds >= threshold::stall_seconds;
  }

  void count_stalls() {
    for (const Reading& each : made_.all) {
      if (!is_by_totals(*each.seen)) continue;
      for (const NicSide side : sides_of(each.seen->path))
        stalled_less_moving_[{each.seen->window, side.index()}] += has_stalled(*each.seen) ? 1 : -1;
    }
  }

  /// One flow of many on a NIC can lose out to the others for long, but most of them cannot.
  bool is_an_outage(const Observation& seen) const {
    return has_stalled(seen) &&
           (!is_by_totals(seen) || std::ranges::any_of(sides_of(seen.path), [&](NicSide side) {
             return stalled_less_moving_.at({seen.window, side.index()}) >=
                    threshold::confirmations;
           }));
  }

  void read_symptom(Reading& reading) {
    const Observation& seen = *reading.seen;
    const bool slow = reading.symptom == FindingKind::slow;
    if (seen.status == FlowStatus::corrupt) {
      reading.symptom = FindingKind::corrupting;
    } else if (is_failure(seen.status)) {
      reading.symptom = FindingKind::unreachable;
    } else if (seen.traffic != RetestTraffic::same) {
      const bool lost = seen.traffic == RetestTraffic::paced && seen.losses > 0;
      reading.symptom = lost ? FindingKind::lossy : FindingKind::none;
    } else if (!is_by_totals(seen) && has_lost(seen) &&
               seen.loss() > (slow ? overflow_when_slow_ : overflow_)) {
      reading.symptom = FindingKind::lossy;
    } else if (is_an_outage(seen)) {
      reading.symptom = FindingKind::intermittent;
    }
    if (reading.symptom != FindingKind::unreachable)
      made_.connected_rails.insert(rails_of(fabric_, seen.path));
    if (reading.symptom == FindingKind::none) return;
    reading.good = false;
    // The NIC at one end of a slow flow may still have its full total.
    if (!is_by_totals(seen) || is_broken_or_stalled(reading.symptom)) reading.clears_nics = {};
    if (is_broken(reading.symptom)) return;
    for (const auto& [rank, share] :
         {std::pair(seen.path.from, seen.foreign_tx), {seen.path.to, seen.foreign_rx}}) {
      // What a sender resent looks like another job's bytes.
      if (rank == seen.path.from && reading.symptom != FindingKind::slow) continue;
      if (share > threshold::foreign_share && explains_half(reading, share))
        made_.busy_ports[rank] = std::max<double>(made_.busy_ports[rank], share);
    }
  }

  static bool explains_half(const Reading& reading, double share_of_window) {
    return !(2 * share_of_window < 1 - reading.share);
  }

  void excuse(Reading& reading) const {
    const Observation& seen = *reading.seen;
    if (reading.symptom == FindingKind::unreachable && made_.rails_may_be_apart(fabric_, seen.path))
      reading.excuse = Excuse::rails_apart;
    if (reading.symptom == FindingKind::none || is_broken(reading.symptom)) return;
    const bool worker_was_away =
        reading.symptom == FindingKind::intermittent
            ? 2 * seen.paused_seconds > seen.stall_seconds
            : reading.symptom == FindingKind::slow &&
                  (seen.out_of_cpu || explains_half(reading, seen.paused_seconds / seen.seconds));
    if (worker_was_away) reading.excuse = Excuse::worker;
    if (made_.busy_ports.contains(seen.path.from) || made_.busy_ports.contains(seen.path.to))
      reading.excuse = Excuse::foreign_traffic;
  }

  const Fabric& fabric_;
  const BlameParameters& parameters_;
  std::span<const Sharing> sharing_;
  Readings made_;
  double across_ = 0;
  double noise_ = 0;
  /// The share of its packets that a flow may lose to queues of our own.
  double overflow_ = 0;
  double overflow_when_slow_ = 0;
  /// By window and side.
  std::map<std::pair<std::int32_t, std::size_t>, int> stalled_less_moving_;
};

}  // namespace

std::pair<int, int> rails_of(const Fabric& fabric, const KeyedPath& path) {
  return std::minmax({fabric.rail_of(path.from), fabric.rail_of(path.to)});
}

bool Readings::rails_may_be_apart(const Fabric& fabric, const KeyedPath& path) const {
  const auto rails = rails_of(fabric, path);
  return rails.first != rails.second && !connected_rails.contains(rails);
}

Readings take_readings(const Fabric& fabric, const BlameParameters& parameters,
                       std::span<const Observation> observations,
                       std::span<const Sharing> sharing) {
  return Reader(fabric, parameters, observations, sharing).read();
}

}  // namespace fabricmark
