// The search for the highest rate (RFC 2544) or the longest burst (RFC 9004) whose loss stays under
// a limit.
#pragma once

#include "model/search_load.hpp"
#include "model/settings_fwd.hpp"
#include "results/tally.hpp"

namespace fabricmark {

/// Returns the load of the first trial, which is the most that the search may offer.
SearchLoad heaviest_load(const WorkloadSettings& settings, std::int64_t typical_size);

/// `tally` holds the one window of the trial, in which `workload` offered `load`.
TrialRecord judge_trial(const CaseTally& tally, const WorkloadTally& workload, double loss_limit,
                        const SearchLoad& load);

struct SearchStep {
  SearchLoad load{};
  /// The search is over, and the case is to be measured at this load.
  bool is_result{};
};

/// Narrows the gap between the heaviest load that passed and the lightest that did not to 1%.
SearchStep next_step(const std::vector<TrialRecord>& trials);

/// What stopped a search from going higher.
enum class SearchLimit : std::int8_t {
  loss,
  generator,
  rate,
  failure,
  trials,
  burst_on,
  burst_off,
  receiver
};
constexpr auto names_of(SearchLimit) {
  return std::to_array<std::string_view>(
      {"loss", "generator", "rate", "failure", "trials", "burst_on", "burst_off", "receiver"});
}

/// It points into the trials.
struct SearchResult {
  /// The heaviest trial that passed, and the lightest above it that lost too much.
  const TrialRecord* passed = nullptr;
  const TrialRecord* lost = nullptr;
  /// This is nullopt only if there was no search.
  std::optional<SearchLimit> limited_by{};

  /// Returns the rate of each flow that a search for a rate found.
  std::optional<double> gbps() const;
  std::optional<double> burst_us() const { return passed ? passed->burst_us : std::nullopt; }
  /// Neither loss in the network nor the user's upper bound stopped it.
  bool ended_early() const {
    return limited_by != SearchLimit::loss && limited_by != SearchLimit::rate &&
           limited_by != SearchLimit::burst_on;
  }
};

SearchResult result_of(const std::vector<TrialRecord>& trials);
/// The result is empty unless this is the workload that searched.
SearchResult search_of(const CaseTally& tally, const WorkloadTally& workload);

/// Returns how far the senders' bursts may have spread out or missed each other, if that is much
/// for the burst that was found.
std::optional<double> burst_timing_doubt_us(const CaseTally& tally, const WorkloadTally& workload);

/// Returns the share of its messages that the worst flow lost when the result of the workload's
/// search was measured again, if that is more than the search allowed.
std::optional<double> loss_after_search(const CaseTally& tally, const WorkloadTally& workload);

}  // namespace fabricmark
