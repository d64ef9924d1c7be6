#include "verdict/rate_search.hpp"

#include <algorithm>

namespace fabricmark {

namespace {

constexpr std::size_t most_trials = 24;
constexpr double resolution = 1.01;
constexpr double lowest_gbps = 1e-6;

struct Bracket {
  const TrialRecord* passed = nullptr;
  const TrialRecord* refused = nullptr;
};

Bracket bracket_of(const std::vector<TrialRecord>& trials) {
  Bracket bracket;
  for (const TrialRecord& trial : trials) {
    // Each trial lies between the two, so the latest is the closest.
    (trial.outcome == TrialOutcome::passed ? bracket.passed : bracket.refused) = &trial;
  }
  return bracket;
}

}  // namespace

double worst_loss(const WorkloadTally& workload) {
  double worst = 0;
  for (const FlowTotal& flow : workload.flows) {
    const FlowExtraCounts& extras = workload.detail_of(flow).extras;
    if (extras.sent_ops > 0)
      worst = std::max(worst,
                       static_cast<double>(extras.lost_ops) / static_cast<double>(extras.sent_ops));
  }
  return worst;
}

TrialRecord judge_trial(const WorkloadTally& workload, double loss_limit,
                        std::optional<double> offered_gbps) {
  TrialRecord trial{.window = workload.windows.back().window,
                    .workload = workload.record.workload,
                    .offered_gbps = offered_gbps,
                    .arrived_gbps = INFINITY,
                    .loss = worst_loss(workload),
                    .loss_limit = loss_limit};
  trial.sent_gbps =
      gigabits_per_second(static_cast<double>(workload.extras.sent_bytes), workload.seconds()) /
      static_cast<double>(workload.flows.size());
  bool behind = false;
  bool broken = false;
  for (const FlowTotal& flow : workload.flows) {
    trial.arrived_gbps = std::min(trial.arrived_gbps, flow.gbps().value_or(0));
    behind = behind || workload.detail_of(flow).extras.fell_behind();
    // Overload can shut a flow out altogether, which a lower rate may cure.
    broken = broken || (is_failure(flow.status) && flow.status != FlowStatus::stalled);
  }
  const bool lost = trial.loss > loss_limit || trial.arrived_gbps == 0;
  trial.outcome = broken   ? TrialOutcome::failed
                  : lost   ? TrialOutcome::lost
                  : behind ? TrialOutcome::behind
                           : TrialOutcome::passed;
  return trial;
}

SearchStep next_step(const std::vector<TrialRecord>& trials) {
  const auto [passed, refused] = bracket_of(trials);
  const TrialRecord& last = trials.back();
  const SearchStep result{(passed != nullptr ? *passed : last).offered_gbps, true};
  if (refused == nullptr || last.outcome == TrialOutcome::failed || trials.size() == most_trials)
    return result;

  const double high = refused->rate_gbps();
  if (passed == nullptr) {
    // What got through under overload is the best guess. If that loses too, come down ever faster.
    const auto count = static_cast<double>(trials.size());
    const double guess =
        last.arrived_gbps > 0 ? 0.99 * std::min(last.arrived_gbps, high) : high / 10;
    const double next = std::min(guess, high * std::max(0.1, 1 - 0.02 * std::pow(3, count - 1)));
    const bool hopeless = next < lowest_gbps || next < trials.front().rate_gbps() / 1e5 ||
                          (count >= 3 && last.arrived_gbps == 0);
    return hopeless ? result : SearchStep{next};
  }

  const double low = passed->rate_gbps();
  if (high <= low * resolution) return result;
  // The answer is usually just above the first rate that passed, so the steps up start small.
  const auto passes = std::ranges::count(trials, TrialOutcome::passed, &TrialRecord::outcome);
  return {std::min(std::sqrt(low * high), low * (1 + 0.02 * std::pow(3, passes - 1)))};
}

SearchResult result_of(const std::vector<TrialRecord>& trials) {
  const auto [passed, refused] = bracket_of(trials);
  if (passed == nullptr) return {};
  const double gbps = passed->rate_gbps();
  if (refused == nullptr)
    return {gbps, passed->offered_gbps ? SearchLimit::rate : SearchLimit::generator};
  if (refused->outcome == TrialOutcome::failed) return {gbps, SearchLimit::failure};
  if (refused->rate_gbps() > gbps * resolution) return {gbps, SearchLimit::trials};
  return {gbps,
          refused->outcome == TrialOutcome::behind ? SearchLimit::generator : SearchLimit::loss};
}

}  // namespace fabricmark
