#include "verdict/limit_check.hpp"

#include "base/ranges.hpp"

namespace fabricmark {

void LimitCheck::hold(std::optional<double> figure, const Place& place,
                      const std::vector<Rank>& ranks, bool excused) {
  CriterionRecord& row = held_.row;
  ++row.judged;
  if (!figure || misses(*figure)) {
    ++row.missed;
    held_.excused += excused ? 1 : 0;
    if (!excused) doubted_.insert(ranks.begin(), ranks.end());
  }
  if (!figure) {
    if (held_.first_without_figure.empty()) held_.first_without_figure = place();
  } else if (!row.worst || is_worse(*figure, *row.worst)) {
    row.worst = figure;
    held_.worst_place = place();
  }
}

LimitOutcome LimitCheck::finish(NoFigure why_none) && {
  CriterionRecord& row = held_.row;
  held_.no_figure = why_none;
  row.ranks = fold_numbers({doubted_.begin(), doubted_.end()});
  row.outcome = row.judged == 0 || row.missed > held_.excused ? severity_
                : row.missed > 0                              ? Verdict::warn
                                                              : Verdict::pass;
  return std::move(held_);
}

}  // namespace fabricmark
