// The search for the highest rate whose loss stays under a limit, after RFC 2544.
#pragma once

#include "results/workload_tally.hpp"

namespace fabricmark {

/// `workload` holds the one window of the trial.
TrialRecord judge_trial(const WorkloadTally& workload, double loss_limit,
                        std::optional<double> offered_gbps);

struct SearchStep {
  /// Each flow is to offer this rate, or to run unpaced without one.
  std::optional<double> gbps;
  /// The search is over, and the case is to be measured at this rate.
  bool is_result{};
};

/// Narrows the gap between the highest rate that passed and the lowest that did not to 1%.
SearchStep next_step(const std::vector<TrialRecord>& trials);

/// What stopped a search from going higher.
enum class SearchLimit : std::int8_t { loss, generator, rate, failure, trials };
constexpr auto names_of(SearchLimit) {
  return std::to_array<std::string_view>({"loss", "generator", "rate", "failure", "trials"});
}

struct SearchResult {
  /// `gbps` is the rate of each flow. Both are nullopt if no trial passed.
  std::optional<double> gbps;
  std::optional<SearchLimit> limited_by;
};

SearchResult result_of(const std::vector<TrialRecord>& trials);

/// Returns the share of its messages that the worst flow lost.
double worst_loss(const WorkloadTally& workload);

}  // namespace fabricmark
