#pragma once

#include <functional>
#include <set>

#include "model/verdicts.hpp"
#include "verdict/default_limits.hpp"

namespace fabricmark {

enum class Bound : std::int8_t { floor, limit };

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
  /// So many of the misses only warn.
  std::int64_t excused{};
  /// This is set if the row stands for the default floors, which did not apply.
  std::optional<FloorObstacle> obstacle{};
};

/// Holds figures to one floor or limit, and keeps the worst.
class LimitCheck {
 public:
  using Place = std::function<std::string()>;

  LimitCheck(std::string name, Subject subject, Bound bound, double limit, std::string unit,
             Verdict severity = Verdict::fail)
      : outcome_{{.name = std::move(name), .limit = limit, .unit = std::move(unit)},
                 subject,
                 bound},
        severity_(severity) {}

  bool misses(double figure) const { return is_worse(figure, *outcome_.row.limit); }

  /// A missing figure is a miss. An `excused` miss only warns; any other casts doubt on `ranks`.
  void add(std::optional<double> figure, const Place& place, const std::vector<Rank>& ranks = {},
           bool excused = false);

  /// A check that got no figure at all fails for the reason given.
  LimitOutcome finish(NoFigure why_none) &&;

 private:
  bool is_worse(double figure, double than) const {
    return outcome_.bound == Bound::floor ? figure < than : figure > than;
  }

  LimitOutcome outcome_;
  Verdict severity_;
  std::set<Rank> missed_ranks_;
};

}  // namespace fabricmark
