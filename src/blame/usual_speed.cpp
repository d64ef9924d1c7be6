#include "blame/usual_speed.hpp"

#include <algorithm>
#include <cmath>
#include <span>

#include "blame/thresholds.hpp"

namespace fabricmark {
namespace {

double quantile(std::span<const double> sorted, double share) {
  const double position = share * static_cast<double>(sorted.size() - 1);
  const auto below = static_cast<std::size_t>(position);
  return std::lerp(sorted[below], sorted[std::min(below + 1, sorted.size() - 1)],
                   position - static_cast<double>(below));
}

}  // namespace

double upper_median(std::vector<double> values) {
  std::ranges::sort(values);
  return values.at(values.size() / 2);
}

UsualSpeed usual_speed_of(std::vector<double> scores) {
  std::erase_if(scores, [](double score) { return !(score > 0); });
  if (scores.empty()) return {};
  std::ranges::sort(scores);
  // One bad NIC has half the flows of four hosts, so the median is taken among those that keep up.
  // Where most flows collide, the few that are far faster are not noise.
  const double upper_quartile = scores[scores.size() * 3 / 4];
  const std::span peers(std::ranges::lower_bound(scores, upper_quartile * threshold::keeps_up),
                        std::ranges::upper_bound(scores, upper_quartile / threshold::keeps_up));
  const double median = quantile(peers, 0.5);
  // Faults only pull a flow down, so the noise is read off the upper half.
  constexpr double quartile_in_deviations = 0.6745;
  const double noise = (quantile(peers, 0.75) / median - 1) / quartile_in_deviations;
  return {median, std::min(noise, (1 - threshold::behind) / threshold::deviations)};
}

}  // namespace fabricmark
