#pragma once

// Holds workloads to the limits that the user has stated, or else to the default floors.

#include "model/verdicts.hpp"
#include "verdict/default_limits.hpp"

namespace fabricmark {

/// The names of the default floors begin so, and no key of `expect` does.
inline constexpr std::string_view default_floor_prefix = "default_";

enum class Bound : std::int8_t { at_least, at_most };

/// The figures that a limit holds. With the unit "%", rates are shares of their ceilings.
enum class Subject : std::int8_t {
  flow_rate,
  limiting_total,
  sent,
  received,
  sum,
  fairness,
  copy_rate,
  bus_bandwidth,
  flow_latency,
  all_latencies,
  stall,
  loss,
  checked_part,
  impact,
  completion,
  completion_ratio,
  transfer_time,
  slowdown,
  convergence,
  burst,
  trunk_share,
  imbalance,
  counter
};

/// Why a figure is missing.
enum class NoFigure : std::int8_t {
  no_flow,
  no_ceiling,
  no_stall_count,
  no_loss_count,
  nothing_arrived,
  unconfirmed,
  nothing_completed,
  no_sample,
  no_victim_figure,
  bounded_impact,
  unfinished_job,
  no_round_trip,
  no_join,
  never_fair,
  coarse_series,
  no_flow_series,
  no_burst,
  burst_not_reached,
  no_trunk_loads,
  inexact_trunk_loads,
  no_trunk_rate,
  no_trunk_crossed,
  counter_unusable,
  counter_unread
};

/// The outcome of one limit. output/limit_text.cpp has the words.
struct LimitOutcome {
  /// The row still lacks its `rule` and `detail`.
  CriterionRecord row;
  Subject subject{};
  Bound bound{};
  std::string counter{};
  /// These two name a flow or a NIC.
  std::string worst_place{};
  std::string first_without_figure{};
  NoFigure no_figure{};
  /// The true figure may be worse than the worst that was seen.
  bool is_lower_bound{};
  /// So many of the misses only warn.
  std::int64_t excused{};
  /// This is set if the row stands for the default floors, which did not apply.
  std::optional<FloorObstacle> obstacle{};
};

/// A flow that misses a limit only beside other flows warns, and does not fail.
std::vector<LimitOutcome> check_limits(const CaseTally& tally, const Case& asked,
                                       const std::vector<ImpactRecord>& impacts,
                                       const PathEvidence& evidence, const Conclusions& blame);

}  // namespace fabricmark
