#include "verdict/earlier_rates.hpp"

#include <algorithm>

namespace fabricmark {

std::optional<EarlierRate> healthy_rate_in(const CaseTally& tally, const PathEvidence& evidence) {
  const BlameParameters& parameters = evidence.parameters();
  const Assessments& usual = evidence.assessments();
  if (!parameters.judges_speed || parameters.timed || parameters.shares_nics ||
      usual.usual_in_case == 0)
    return std::nullopt;
  std::optional<double> ceiling;
  if (!parameters.ceilings.empty()) ceiling = std::ranges::max(parameters.ceilings);
  const double unit = ceiling.value_or(1);
  return EarlierRate{.case_id = tally.record().case_id,
                     .name = tally.record().name,
                     .transport = tally.workloads()[0].record.transport,
                     .in_case_gbps = usual.usual_in_case * unit,
                     .alone_gbps = usual.usual_alone * unit,
                     .across_gbps = usual.usual_across * unit,
                     .ceiling_gbps = ceiling,
                     .slow_below = usual.slow_below};
}

const EarlierRate* earlier_rate_of(const CaseTally& tally) {
  const auto& rates = tally.header().retest.rates;
  const auto rate = std::ranges::find(rates, tally.record().case_id, &EarlierRate::case_id);
  const bool is_alike = rate != rates.end() && rate->name == tally.record().name &&
                        rate->transport == tally.workloads()[0].record.transport;
  return is_alike ? &*rate : nullptr;
}

HealthyScores scores_of(const EarlierRate& rate, const std::vector<double>& ceilings) {
  const double unit = ceilings.empty() ? 1 : rate.ceiling_gbps.value_or(std::ranges::max(ceilings));
  return {rate.in_case_gbps / unit, rate.alone_gbps / unit, rate.across_gbps / unit,
          rate.slow_below};
}

}  // namespace fabricmark
