#include "results/job_tally.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <span>
#include <utility>

#include "results/confidence.hpp"
#include "results/summary.hpp"

namespace fabricmark {
namespace {

std::int64_t in_thousandths(double figure) { return std::llround(figure * 1e3); }

int size_class_of(std::int64_t bytes) {
  const auto below = static_cast<std::uint64_t>(std::max<std::int64_t>(bytes, 1) - 1);
  return (static_cast<int>(std::bit_width(below)) + 1) / 2;
}

/// Where the ideal is unknown, the time that was taken stands for the time that was lost.
constexpr auto lost_more = [](const auto& one, const auto& other) {
  return one.lost_us.value_or(one.completion_us) > other.lost_us.value_or(other.completion_us);
};

/// A figure that some window lacks is null.
std::optional<double> mean_of_jobs(std::span<const JobRecord> windows,
                                   std::optional<double> JobTotals::*figure) {
  Mean mean;
  for (const JobRecord& each : windows) mean.add(each.*figure);
  return mean.count == std::ssize(windows) ? mean.value() : std::nullopt;
}

JobTotals totals_of_jobs(std::span<const JobRecord> windows) {
  JobTotals all;
  all.completion_seconds = mean_of_jobs(windows, &JobTotals::completion_seconds);
  all.ideal_seconds = mean_of_jobs(windows, &JobTotals::ideal_seconds);
  if (all.completion_seconds && all.ideal_seconds > 0)
    all.completion_ratio = *all.completion_seconds / *all.ideal_seconds;
  all.offered_load = mean_of_jobs(windows, &JobTotals::offered_load);
  for (const JobRecord& each : windows) {
    all.completion_is_lower_bound = all.completion_is_lower_bound || each.completion_is_lower_bound;
    all.transfers += each.transfers;
    all.finished_transfers += each.finished_transfers;
    all.unfinished_transfers += each.unfinished_transfers;
    all.unstarted_transfers += each.unstarted_transfers;
    all.late_transfers += each.late_transfers;
    add_to(all.job_bytes, each.job_bytes);
    add_to(all.moved_bytes, each.moved_bytes);
  }
  return all;
}

}  // namespace

/// A transfer that never started took at least no time, and any has a slowdown of at least 1.
void JobTally::add(const TransferRecord& transfer) {
  SizeClass& its = classes_[size_class_of(transfer.bytes)];
  its.min_bytes = std::min(its.min_bytes, transfer.bytes);
  its.max_bytes = std::max(its.max_bytes, transfer.bytes);
  const bool finished = transfer.status == TransferStatus::finished;
  const double micros = transfer.completion_us.value_or(0);
  its.times.add(in_thousandths(micros), 1, finished);
  const bool has_ideal = transfer.ideal_us > 0;
  const double slowdown = has_ideal ? std::max(1.0, micros / *transfer.ideal_us) : 1;
  its.slowdowns.add(in_thousandths(slowdown), 1, finished && has_ideal);
  if (!transfer.completion_us) return;
  if (!longest_.transfer || micros > longest_.figure) longest_ = {micros, transfer};
  if (has_ideal && slowdown > most_slowed_.figure) most_slowed_ = {slowdown, transfer};
}

void JobTally::add(const JobStepRecord& step) {
  steps_.add(in_thousandths(step.step_us.value_or(0)), 1, step.finished);
}

void JobTally::add(const ChainLink& link) {
  Chain& chain = open_chain_;
  ++chain.transfers;
  chain.completion_us += link.completion_us;
  chain.late_us += link.late_us;
  add_to(chain.lost_us, link.lost_us);
  for (const auto& side : {std::pair(link.src, Direction::tx), {link.dst, Direction::rx}}) {
    ChainEndSummary& end = chain.ends[side];
    std::tie(end.rank, end.direction) = side;
    ++end.transfers;
    end.completion_us += link.completion_us;
    add_to(end.lost_us, link.lost_us);
  }
  chain.links.push_back(link);
  std::ranges::push_heap(chain.links, lost_more);
  if (chain.links.size() <= most_links) return;
  std::ranges::pop_heap(chain.links, lost_more);
  chain.links.pop_back();
}

void JobTally::close(const WindowRecord& window) {
  if (!open_) return;
  if (window.round == 0 || windows_.empty()) repeat_starts_.push_back(windows_.size());
  const JobRecord& job = windows_.emplace_back(*std::exchange(open_, std::nullopt));
  Chain chain = std::exchange(open_chain_, {});
  chain.seconds = job.completion_is_lower_bound ? INFINITY : job.completion_seconds.value_or(0);
  if (chain.links.empty() || (!slowest_.links.empty() && chain.seconds <= slowest_.seconds)) return;
  std::ranges::sort(chain.links, {}, &ChainLink::position);
  slowest_ = std::move(chain);
}

Times JobTally::slowdowns_of(const Histogram& slowdowns) const {
  const auto has_ideal = [](const JobRecord& each) { return each.ideal_seconds.has_value(); };
  return std::ranges::all_of(windows_, has_ideal) ? times_of(figures_of(slowdowns)) : Times();
}

JobFigures JobTally::figures(const SummaryKey& key) const {
  JobFigures all;
  static_cast<SummaryKey&>(all) = key;
  static_cast<JobTotals&>(all) = totals_of_jobs(windows_);
  std::vector<double> times;
  std::vector<double> ratios;
  // Lower bounds give no interval.
  for (std::size_t at = 0; at < repeat_starts_.size() && !all.completion_is_lower_bound; ++at) {
    const auto end = at + 1 < repeat_starts_.size() ? repeat_starts_[at + 1] : windows_.size();
    const JobTotals its =
        totals_of_jobs(std::span(windows_).first(end).subspan(repeat_starts_[at]));
    if (its.completion_seconds) times.push_back(*its.completion_seconds);
    if (its.completion_ratio) ratios.push_back(*its.completion_ratio);
  }
  all.repeated_completion_seconds = confidence_of(times);
  all.repeated_completion_ratio = confidence_of(ratios);
  SizeClass any;
  for (const auto& [number, each] : classes_) {
    any.times.merge(each.times);
    any.slowdowns.merge(each.slowdowns);
  }
  all.transfer_us = times_of(figures_of(any.times));
  all.slowdown = slowdowns_of(any.slowdowns);
  all.step_us = times_of(figures_of(steps_));
  if (slowest_.links.empty()) return all;
  all.chain_window = slowest_.links[0].window;
  all.chain_transfers = slowest_.transfers;
  all.chain_us = slowest_.completion_us;
  all.chain_lost_us = slowest_.lost_us;
  all.chain_late_us = slowest_.late_us;
  return all;
}

std::vector<SizeClassSummary> JobTally::size_classes(const SummaryKey& key) const {
  std::vector<SizeClassSummary> rows;
  rows.reserve(classes_.size());
  for (const auto& [number, each] : classes_) {
    rows.push_back({key, each.min_bytes, each.max_bytes, times_of(figures_of(each.times)),
                    slowdowns_of(each.slowdowns)});
  }
  return rows;
}

std::vector<ChainEndSummary> JobTally::chain_ends(const SummaryKey& key) const {
  std::vector<ChainEndSummary> rows;
  rows.reserve(slowest_.ends.size());
  for (const auto& [side, end] : slowest_.ends)
    static_cast<SummaryKey&>(rows.emplace_back(end)) = key;
  std::ranges::stable_sort(rows, lost_more);
  return rows;
}

}  // namespace fabricmark
