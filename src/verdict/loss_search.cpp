#include "verdict/loss_search.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "base/units.hpp"
#include "model/workload_settings.hpp"

namespace fabricmark {

namespace {

constexpr std::size_t most_trials = 24;
constexpr double resolution = 1.01;
constexpr double lowest_gbps = 1e-6;
constexpr double shortest_burst_us = 1;
/// An unpaced burst must leave at this share of what its sender's link allows.
constexpr double back_to_back = 0.9;
/// The bursts of the last trial are this much longer than some that lost, and this much rarer. If
/// they pass, the queues had not drained between the others.
constexpr double rested_length = 1.1;
constexpr double rested_period = 4;
/// A burst at the very edge loses now and then, so the case is measured a little under it.
constexpr double measured_length = 0.95;
/// A paced sender may post this late without counting as behind.
constexpr double pacing_grace_us = 100;
/// The timing of a burst may be in doubt by this share of its length.
constexpr double most_timing_doubt = 0.1;

using Trials = std::vector<TrialRecord>;

/// Returns the figure that the search varies.
double level_of(const TrialRecord& trial) { return trial.burst_us.value_or(trial.rate_gbps()); }

double period_us_of(const TrialRecord& trial) {
  return trial.burst_us.value_or(0) + trial.rest_us.value_or(0);
}

struct Bracket {
  const TrialRecord* passed = nullptr;
  const TrialRecord* refused = nullptr;
  const TrialRecord* lost = nullptr;
  /// The trial with the longer rest, which lies outside the bracket.
  const TrialRecord* rested = nullptr;

  bool is_narrow() const { return level_of(*refused) <= level_of(*passed) * resolution; }
};

Bracket bracket_of(const Trials& trials) {
  Bracket bracket;
  for (const TrialRecord& trial : trials) {
    // Each trial lies between the two, so the latest is the closest.
    if (period_us_of(trial) > period_us_of(trials.front()) * rested_period / 2) {
      bracket.rested = &trial;
    } else if (trial.outcome == TrialOutcome::passed) {
      bracket.passed = &trial;
    }
  }
  for (const TrialRecord& trial : trials) {
    const bool was_overruled =
        trial.burst_us && bracket.passed != nullptr && trial.burst_us <= bracket.passed->burst_us;
    if (&trial == bracket.rested || trial.outcome == TrialOutcome::passed || was_overruled)
      continue;
    bracket.refused = &trial;
    if (trial.outcome == TrialOutcome::lost) bracket.lost = &trial;
  }
  return bracket;
}

/// Returns the share of its messages that the worst flow lost. What a receiving host dropped counts
/// unless it is the `network_alone` that is tested.
double worst_loss(const CaseTally& tally, const WorkloadTally& workload, bool network_alone) {
  if (network_alone && tally.summary(workload).network_drops == 0) return 0;
  double worst = 0;
  for (const FlowTotal& flow : workload.flows) {
    const FlowExtraCounts& extras = workload.detail_of(flow).extras;
    const auto lost = extras.lost_ops - (network_alone ? extras.receiver_drops() : 0);
    if (extras.sent_ops > 0)
      worst = std::max(worst, static_cast<double>(lost) / static_cast<double>(extras.sent_ops));
  }
  return worst;
}

/// Returns how many bursts a window holds, of which the last may be a part.
double bursts_in(double seconds, const SearchLoad& load) {
  const double on = to_seconds(load.burst_on);
  const double period = to_seconds(load.burst_on + load.burst_off);
  const double whole = std::floor(seconds / period);
  return whole + std::clamp((seconds - whole * period) / on, 0.0, 1.0);
}

/// Says whether some sender fell short of its link during the `seconds` of all its bursts.
bool has_slow_sender(const WorkloadTally& workload, double seconds) {
  std::map<Rank, double> sent_bytes;
  for (const FlowTotal& flow : workload.flows)
    sent_bytes[flow.src] += static_cast<double>(workload.detail_of(flow).extras.sent_bytes);
  return std::ranges::any_of(sent_bytes, [&](const auto& sender) {
    return gigabits_per_second(sender.second, seconds) / back_to_back <
           workload.ceilings.of(NicSide{sender.first, Direction::tx});
  });
}

SearchStep next_rate(const Trials& trials, const Bracket& bracket, bool must_end) {
  const TrialRecord& last = trials.back();
  const SearchStep result{{(bracket.passed != nullptr ? *bracket.passed : last).offered_gbps},
                          true};
  if (must_end) return result;

  const double high = bracket.refused->rate_gbps();
  if (bracket.passed == nullptr) {
    // What got through under overload is the best guess. If that loses too, come down ever faster.
    const auto count = static_cast<double>(trials.size());
    const double guess =
        last.arrived_gbps > 0 ? 0.99 * std::min(last.arrived_gbps, high) : high / 10;
    const double next = std::min(guess, high * std::max(0.1, 1 - 0.02 * std::pow(3, count - 1)));
    const bool hopeless = next < lowest_gbps || next < trials.front().rate_gbps() / 1e5 ||
                          (count >= 3 && last.arrived_gbps == 0);
    return hopeless ? result : SearchStep{{next}};
  }

  if (bracket.is_narrow()) return result;
  // The answer is usually just above the first rate that passed, so the steps up start small.
  const double low = bracket.passed->rate_gbps();
  const auto passes = std::ranges::count(trials, TrialOutcome::passed, &TrialRecord::outcome);
  return {{std::min(std::sqrt(low * high), low * (1 + 0.02 * std::pow(3, passes - 1)))}};
}

SearchStep next_burst(const Trials& trials, const Bracket& bracket, bool must_end) {
  // The period stays, so that every trial has the same number of bursts.
  const auto bursts_of = [&](double length_us, double periods = 1) {
    const Nanos on = std::llround(length_us * 1e3);
    return SearchLoad{{}, on, std::llround(periods * period_us_of(trials.front()) * 1e3) - on};
  };
  const TrialRecord& last = trials.back();
  const double margin = bracket.refused != nullptr ? measured_length : 1;
  const SearchStep result{
      bursts_of(bracket.passed != nullptr ? margin * level_of(*bracket.passed) : level_of(last)),
      true};
  if (must_end || bracket.rested != nullptr) return result;

  // A host that was held up once says nothing about the network, so that trial is run again.
  const bool says_nothing =
      last.outcome == TrialOutcome::behind || last.outcome == TrialOutcome::receiver;
  if (says_nothing && std::ranges::count(trials, last.burst_us, &TrialRecord::burst_us) == 1)
    return {bursts_of(level_of(last))};

  const double high = level_of(*bracket.refused);
  if (bracket.passed == nullptr) {
    const bool hopeless = high <= shortest_burst_us || last.arrived_gbps == 0;
    return hopeless ? result : SearchStep{bursts_of(std::max(high / 4, shortest_burst_us))};
  }
  if (!bracket.is_narrow()) return {bursts_of(std::sqrt(level_of(*bracket.passed) * high))};
  if (bracket.refused != bracket.lost) return result;
  return {bursts_of(rested_length * high, rested_period)};
}

SearchLimit limit_of(const Trials& trials, const Bracket& bracket) {
  if (trials.back().outcome == TrialOutcome::failed) return SearchLimit::failure;
  if (bracket.refused == nullptr) {
    return bracket.passed->burst_us       ? SearchLimit::burst_on
           : bracket.passed->offered_gbps ? SearchLimit::rate
                                          : SearchLimit::generator;
  }
  if (bracket.rested != nullptr && bracket.rested->outcome == TrialOutcome::passed)
    return SearchLimit::burst_off;
  const bool is_open = bracket.passed != nullptr && !bracket.is_narrow();
  if (is_open && (bracket.refused == bracket.lost || !bracket.refused->burst_us))
    return SearchLimit::trials;
  return bracket.refused->outcome == TrialOutcome::behind     ? SearchLimit::generator
         : bracket.refused->outcome == TrialOutcome::receiver ? SearchLimit::receiver
                                                              : SearchLimit::loss;
}

}  // namespace

SearchLoad heaviest_load(const WorkloadSettings& settings, std::int64_t typical_size) {
  const LoadSettings& load = settings.load;
  if (load.burst_on > 0 || !load.rate) return {{}, load.burst_on, load.burst_off};
  const auto size = static_cast<double>(typical_size);
  return {load.rate->operations_per_second(size) * size * 8 / 1e9};
}

TrialRecord judge_trial(const CaseTally& tally, const WorkloadTally& workload, double loss_limit,
                        const SearchLoad& load) {
  TrialRecord trial{.window = workload.windows.back().window,
                    .workload = workload.record.workload,
                    .offered_gbps = load.gbps,
                    .arrived_gbps = INFINITY,
                    .loss = worst_loss(tally, workload, false),
                    .loss_limit = loss_limit};
  const auto sent_bytes = static_cast<double>(workload.extras.sent_bytes);
  trial.sent_gbps = gigabits_per_second(sent_bytes, workload.seconds()) /
                    static_cast<double>(workload.flows.size());
  bool behind = false;
  bool broken = false;
  double arrived_bytes = 0;
  double arrived_ops = 0;
  for (const FlowTotal& flow : workload.flows) {
    trial.arrived_gbps = std::min(trial.arrived_gbps, flow.gbps().value_or(0));
    behind = behind || workload.detail_of(flow).extras.fell_behind();
    // Overload can shut a flow out altogether, which a lighter load may cure.
    broken = broken || (is_failure(flow.status) && flow.status != FlowStatus::stalled);
    arrived_bytes += static_cast<double>(flow.bytes);
    arrived_ops += static_cast<double>(flow.ops);
  }
  bool lost = trial.loss > loss_limit || trial.arrived_gbps == 0;
  // The buffers of a processing that falls behind would overflow in a longer trial.
  lost = lost || tally.summary(workload).processing_limited == true;
  bool lost_at_receiver = false;
  if (load.burst_on > 0) {
    const double bursts = bursts_in(workload.seconds(), load);
    trial.burst_us = to_microseconds(load.burst_on);
    trial.rest_us = to_microseconds(load.burst_off);
    trial.burst_bytes = sent_bytes / bursts;
    if (arrived_bytes > 0) trial.burst_ops = *trial.burst_bytes * arrived_ops / arrived_bytes;
    lost_at_receiver = trial.loss > loss_limit && worst_loss(tally, workload, true) <= loss_limit;
    // A paced sender that was held up catches up above its rate, which may be what overflowed.
    if (workload.paced && behind && trial.arrived_gbps > 0) lost = lost_at_receiver = false;
    if (!workload.paced) behind = has_slow_sender(workload, bursts * to_seconds(load.burst_on));
  }
  trial.outcome = broken             ? TrialOutcome::failed
                  : lost_at_receiver ? TrialOutcome::receiver
                  : lost             ? TrialOutcome::lost
                  : behind           ? TrialOutcome::behind
                                     : TrialOutcome::passed;
  return trial;
}

SearchStep next_step(const Trials& trials) {
  const Bracket bracket = bracket_of(trials);
  const bool must_end = bracket.refused == nullptr ||
                        trials.back().outcome == TrialOutcome::failed ||
                        trials.size() >= most_trials;
  return trials.back().burst_us ? next_burst(trials, bracket, must_end)
                                : next_rate(trials, bracket, must_end);
}

std::optional<double> SearchResult::gbps() const {
  return passed != nullptr && !passed->burst_us ? std::optional(passed->rate_gbps()) : std::nullopt;
}

SearchResult result_of(const Trials& trials) {
  if (trials.empty()) return {};
  const Bracket bracket = bracket_of(trials);
  return {bracket.passed, bracket.lost, limit_of(trials, bracket)};
}

SearchResult search_of(const CaseTally& tally, const WorkloadTally& workload) {
  const Trials& trials = tally.trials();
  return !trials.empty() && trials[0].workload == workload.record.workload ? result_of(trials)
                                                                           : SearchResult();
}

std::optional<double> burst_timing_doubt_us(const CaseTally& tally, const WorkloadTally& workload) {
  const auto burst_us = search_of(tally, workload).burst_us();
  if (!burst_us) return std::nullopt;
  double doubt_us = workload.paced ? pacing_grace_us : 0;
  std::set<Rank> senders;
  for (const FlowTotal& flow : workload.flows) senders.insert(flow.src);
  if (senders.size() > 1) {
    for (const WindowRecord& window : tally.windows())
      doubt_us = std::max(doubt_us, window.clock_uncertainty_us);
  }
  return doubt_us > most_timing_doubt * *burst_us ? std::optional(doubt_us) : std::nullopt;
}

std::optional<double> loss_after_search(const CaseTally& tally, const WorkloadTally& workload) {
  const TrialRecord* passed = search_of(tally, workload).passed;
  if (passed == nullptr) return std::nullopt;
  const double loss = worst_loss(tally, workload, passed->burst_us.has_value());
  return loss > passed->loss_limit ? std::optional(loss) : std::nullopt;
}

}  // namespace fabricmark
