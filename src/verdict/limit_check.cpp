#include "verdict/limit_check.hpp"

#include "base/ranges.hpp"

namespace fabricmark {

void LimitCheck::add(std::optional<double> figure, const Place& place,
                     const std::vector<Rank>& ranks, bool excused) {
  CriterionRecord& row = outcome_.row;
  ++row.judged;
  if (!figure || misses(*figure)) {
    ++row.missed;
    outcome_.excused += excused ? 1 : 0;
    if (!excused) missed_ranks_.insert(ranks.begin(), ranks.end());
  }
  if (!figure) {
    if (outcome_.first_without_figure.empty()) outcome_.first_without_figure = place();
  } else if (!row.worst || is_worse(*figure, *row.worst)) {
    row.worst = figure;
    outcome_.worst_place = place();
  }
}

LimitOutcome LimitCheck::finish(NoFigure why_none) && {
  CriterionRecord& row = outcome_.row;
  outcome_.no_figure = why_none;
  row.ranks = fold_numbers({missed_ranks_.begin(), missed_ranks_.end()});
  row.outcome = row.judged == 0 || row.missed > outcome_.excused ? severity_
                : row.missed > 0                                 ? Verdict::warn
                                                                 : Verdict::pass;
  return std::move(outcome_);
}

}  // namespace fabricmark
