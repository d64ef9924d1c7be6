#pragma once

// Holds figures to limits, whatever they are figures of.

#include <functional>
#include <set>

#include "base/ranges.hpp"
#include "verdict/limits.hpp"

namespace fabricmark {

using LimitFigure = std::optional<double>;

inline LimitFigure percent_of(LimitFigure part, LimitFigure whole) {
  return part && whole > 0 ? LimitFigure(100 * *part / *whole) : std::nullopt;
}

/// Holds figures to one floor or limit, and keeps the worst.
struct LimitCheck {
  LimitOutcome outcome;
  Verdict severity = Verdict::fail;
  std::set<Rank> missed_ranks{};

  bool is_share() const { return outcome.row.unit == "%"; }
  bool is_beyond(double figure, double line) const {
    return outcome.bound == Bound::at_least ? figure < line : figure > line;
  }
  bool meets(LimitFigure figure) const { return figure && !is_beyond(*figure, *outcome.row.limit); }

  /// A missing figure is a miss. An `excused` miss only warns; any other casts doubt on `ranks`.
  void add(LimitFigure figure, const std::function<std::string()>& place,
           const std::vector<Rank>& ranks = {}, bool excused = false) {
    CriterionRecord& row = outcome.row;
    ++row.judged;
    if (!meets(figure)) {
      ++row.missed;
      outcome.excused += excused ? 1 : 0;
      if (!excused) missed_ranks.insert(ranks.begin(), ranks.end());
    }
    if (!figure) {
      if (outcome.first_without_figure.empty()) outcome.first_without_figure = place();
    } else if (!row.worst || is_beyond(*figure, *row.worst)) {
      row.worst = figure;
      outcome.worst_place = place();
    }
  }

  /// A lower bound can show that a limit was missed, but never that it was met.
  void add_lower_bound(LimitFigure figure, const std::function<std::string()>& place) {
    outcome.is_lower_bound = figure && !meets(figure);
    if (outcome.is_lower_bound) return add(figure, place);
    add(std::nullopt, [] { return "the job"; });
  }
};

/// Collects the outcomes of one workload's limits, which are checked one after another.
class LimitChecks {
 public:
  LimitChecks(const CaseTally& tally, const WorkloadTally& workload)
      : tally_(tally), workload_(workload) {}

  LimitCheck& current() { return check_; }
  std::vector<LimitOutcome> outcomes() && { return std::move(outcomes_); }

  /// Begins the check of a limit if it is stated, and says whether it is. Settings hold a limit in
  /// percent as a fraction.
  bool begin(Bound bound, const char* name, LimitFigure limit, Subject subject,
             std::string_view unit) {
    if (!limit) return false;
    check_ = {{row_for(name), subject, bound}};
    check_.outcome.row.limit = unit == "%" ? 100 * *limit : *limit;
    check_.outcome.row.unit = unit;
    return true;
  }

  /// A check that got no figure at all fails for the reason given.
  void finish(NoFigure why_none) {
    LimitOutcome& outcome = outcomes_.emplace_back(check_.outcome);
    CriterionRecord& row = outcome.row;
    outcome.no_figure = why_none;
    row.ranks = fold_numbers({check_.missed_ranks.begin(), check_.missed_ranks.end()});
    row.outcome = row.judged == 0 || row.missed > outcome.excused ? check_.severity
                  : row.missed > 0                                ? Verdict::warn
                                                                  : Verdict::pass;
  }

  void check_one(LimitFigure figure) {
    if (figure) check_.add(figure, [] { return ""; });
    finish(NoFigure::no_flow);
  }

  void skip_default_floors(FloorObstacle obstacle) {
    outcomes_.push_back({.row = row_for("default_floors"), .obstacle = obstacle});
    outcomes_.back().row.outcome = Verdict::skipped;
  }

  std::string name_at(std::optional<Rank> rank) const {
    if (!rank) return "host memory";
    const Endpoint& its = tally_.endpoints().at(*rank);
    return workload_.traffic() == Traffic::copies ? its.host + " GPU " + its.gpu : its.name();
  }

 private:
  CriterionRecord row_for(const char* name) const {
    return {
        .case_id = tally_.record().case_id, .workload = workload_.record.workload, .name = name};
  }

  const CaseTally& tally_;
  const WorkloadTally& workload_;
  LimitCheck check_;
  std::vector<LimitOutcome> outcomes_;
};

}  // namespace fabricmark
