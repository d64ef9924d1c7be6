#include "verdict/worst_of_job.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/units.hpp"

namespace fabricmark {
namespace {

WorstOfJob in_slowest_window(const JobTally& job, std::optional<double> JobTotals::*figure,
                             double scale) {
  const auto& windows = job.windows();
  const JobRecord& slowest = *std::ranges::max_element(windows, {}, figure);
  return {scale * (slowest.*figure).value_or(0),
          windows.size() > 1 ? fmt::format("the slowest of {} windows", windows.size()) : ""};
}

WorstOfJob at_worst_transfer(const CaseTally& tally, const JobTally::Worst& worst) {
  if (!worst.transfer) return {};
  const TransferRecord& its = *worst.transfer;
  return {worst.figure,
          fmt::format("transfer {} of {}, {} -> {}", its.transfer, format_rough_bytes(its.bytes),
                      tally.endpoints().at(its.src).name(), tally.endpoints().at(its.dst).name())};
}

}  // namespace

WorstOfJob worst_of_job(const CaseTally& tally, const JobTally& job, Subject subject) {
  if (!job.is_measured()) return {.doubt = NoFigure::nothing_completed};
  const JobFigures all = job.figures();
  const bool needs_ideal = subject == Subject::completion_ratio || subject == Subject::slowdown;
  if (needs_ideal && !all.completion_ratio) return {.doubt = NoFigure::no_ceiling};
  WorstOfJob worst;
  if (subject == Subject::completion) {
    worst = in_slowest_window(job, &JobTotals::completion_seconds, 1e6);
  } else if (subject == Subject::completion_ratio) {
    worst = in_slowest_window(job, &JobTotals::completion_ratio, 1);
  } else if (subject == Subject::transfer_time) {
    worst = at_worst_transfer(tally, job.longest_transfer());
  } else {
    worst = at_worst_transfer(tally, job.most_slowed_transfer());
    if (all.slowdown.unfinished > 0) worst.doubt = NoFigure::no_round_trip;
  }
  if (all.completion_is_lower_bound) worst.doubt = NoFigure::unfinished_job;
  return worst;
}

}  // namespace fabricmark
