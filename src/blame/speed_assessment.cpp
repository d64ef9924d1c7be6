#include "blame/speed_assessment.hpp"

#include <algorithm>

#include "blame/usual_scores.hpp"

namespace fabricmark {
namespace {

class SpeedAssessor {
 public:
  SpeedAssessor(const Fabric& fabric, const BlameParameters& parameters, const Assessments& result,
                double noise)
      : fabric_(fabric), parameters_(parameters), result_(result), noise_(noise) {}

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
    const bool by_trunks = is_between_known_switches(fabric_, observed) && observed.exclusive &&
                           !assessment.is_limited_by_host;
    const double usual = by_trunks ? std::min(of_nics, result_.usual_across) : of_nics;
    const double score = score_of_flow(parameters_, observed);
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

 private:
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

  /// NICs need not divide a host's limit evenly, and a slow one may still reach its part. So the
  /// case that surveys the fabric clears each by a retest.
  void assess_limited(Assessment& assessment) const {
    assessment.good = assessment.share >= threshold::behind;
    if (!assessment.good) assessment.symptom = FindingKind::slow;
    assessment.clears_nics.fill(assessment.good && !parameters_.surveys_links);
  }

  const Fabric& fabric_;
  const BlameParameters& parameters_;
  const Assessments& result_;
  double noise_;
};

}  // namespace

void assess_speeds(const Fabric& fabric, const BlameParameters& parameters,
                   Assessments& assessments) {
  const double noise =
      parameters.judges_speed ? find_usual_scores(fabric, parameters, assessments) : 0;
  const SpeedAssessor assessor(fabric, parameters, assessments, noise);
  for (Assessment& each : assessments.all) assessor.assess_speed(each);
}

}  // namespace fabricmark
