#include "blame/assessment.hpp"

#include <algorithm>
#include <utility>

#include "blame/speed_assessment.hpp"

namespace fabricmark {
namespace {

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
    assess_speeds(fabric_, parameters_, result_);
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
