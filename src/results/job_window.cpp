#include "results/job_window.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "job/ideal.hpp"

namespace fabricmark {
namespace {

/// Any post takes a moment, so a transfer counts as late only beyond both of these.
constexpr double least_late_share = 0.1;
constexpr double least_late_us = 2;

/// The receiver may release the next transfer before the sender knows that all has arrived.
void end_where_next_begins(ChainLink& link, const ChainLink& next) {
  const double overlap_us = std::clamp(
      link.completion_us - 1e6 * (next.due_seconds - link.due_seconds), 0.0, link.completion_us);
  link.completion_us -= overlap_us;
  if (link.lost_us) link.lost_us = std::max(0.0, *link.lost_us - overlap_us);
}

}  // namespace

JobWindow::JobWindow(const Job& job, PortCeilings ceilings, Nanos start_delay,
                     const std::function<void()>& keep_alive)
    : ceilings_(std::move(ceilings)),
      start_seconds_(to_seconds(start_delay)),
      is_generated_(job.path.empty()) {
  record_.ideal_seconds = ideal_seconds(ceilings_, job, keep_alive);
  record_.offered_load = job.offered_load;
  record_.job_bytes = record_.moved_bytes = 0;
  outcomes_.reserve(job.transfers.size());
  for (const Transfer& each : job.transfers) {
    outcomes_.push_back({each.src, each.dst, each.bytes, each.origin});
    *record_.job_bytes += each.bytes;
  }
}

void JobWindow::add(TransferRecord& row) {
  const auto seconds = ideal_seconds(ceilings_, row.src, row.dst, row.bytes);
  if (seconds && row.base_rtt_us) row.ideal_us = *row.base_rtt_us + *seconds * 1e6;
  Outcome& its = outcomes_.at(row.transfer);
  its.has_row = true;
  its.released_by = row.released_by;
  its.status = row.status;
  its.due_seconds = row.due_seconds.value_or(0);
  its.completion_us = row.completion_us.value_or(0);
  its.lost_us =
      row.ideal_us ? static_cast<float>(std::max(0.0, its.completion_us - *row.ideal_us)) : NAN;
  its.late_us = static_cast<float>(row.late_us.value_or(0));
  *record_.moved_bytes += row.moved_bytes;
}

std::vector<TransferRecord> JobWindow::missing_rows(std::int32_t window,
                                                    std::int32_t workload) const {
  std::vector<TransferRecord> rows;
  for (TransferId id = 0; id < std::ssize(outcomes_); ++id) {
    if (const Outcome& its = outcomes_[id]; !its.has_row)
      rows.push_back({window, workload, id, its.origin, its.src, its.dst, its.bytes, its.status});
  }
  return rows;
}

/// A transfer that waited while its flow carried others was not held up by the tool. Of those that
/// became due together, the first to be posted found the flow idle.
void JobWindow::keep_lateness_of_idle_flows() {
  std::vector<Outcome*> started;
  for (Outcome& each : outcomes_) {
    if (each.status != TransferStatus::not_started) started.push_back(&each);
  }
  std::ranges::sort(started, {}, [](const Outcome* each) {
    return std::tuple(each->src, each->dst, each->due_seconds, each->late_us);
  });
  const Outcome* before = nullptr;
  double busy_until = 0;
  for (Outcome* each : started) {
    if (before == nullptr || before->src != each->src || before->dst != each->dst)
      busy_until = -INFINITY;
    if (each->due_seconds < busy_until) each->late_us = 0;
    busy_until = std::max(busy_until, each->end_seconds());
    before = each;
  }
}

void JobWindow::count_transfers() {
  record_.transfers = std::ssize(outcomes_);
  for (const Outcome& each : outcomes_) {
    switch (each.status) {
      case TransferStatus::finished: ++record_.finished_transfers; break;
      case TransferStatus::unfinished: ++record_.unfinished_transfers; break;
      case TransferStatus::not_started: ++record_.unstarted_transfers; break;
    }
    if (each.late_us > std::max(least_late_us, least_late_share * each.completion_us))
      ++record_.late_transfers;
  }
}

std::vector<JobStepRecord> JobWindow::steps() const {
  struct StepEnd {
    double seconds = 0;
    bool finished = true;
  };
  std::map<std::int32_t, StepEnd> ends;
  std::vector<JobStepRecord> rows;
  if (!is_generated_) return rows;
  for (const Outcome& each : outcomes_) {
    StepEnd& end = ends[each.origin];
    end.seconds = std::max(end.seconds, each.end_seconds());
    end.finished = end.finished && each.status == TransferStatus::finished;
  }
  if (ends.size() < 2) return rows;
  StepEnd before{start_seconds_};
  for (const auto& [step, its] : ends) {
    const StepEnd end{std::max(its.seconds, before.seconds), its.finished && before.finished};
    rows.push_back({record_.window, record_.workload, step, std::nullopt, end.finished});
    if (before.finished) rows.back().step_us = 1e6 * (end.seconds - before.seconds);
    before = end;
  }
  return rows;
}

/// A transfer that never finished would have ended after all that did.
std::vector<ChainLink> JobWindow::slowest_chain() const {
  std::vector<ChainLink> chain;
  if (outcomes_.empty()) return chain;
  const auto last = std::ranges::max_element(outcomes_, {}, [](const Outcome& each) {
    return std::tuple(each.status == TransferStatus::unfinished,
                      each.status == TransferStatus::finished, each.end_seconds());
  });
  std::optional<TransferId> id = static_cast<TransferId>(last - outcomes_.begin());
  while (id && outcomes_.at(*id).status != TransferStatus::not_started &&
         chain.size() < outcomes_.size()) {
    const Outcome& its = outcomes_[*id];
    chain.push_back({record_.window, record_.workload, 0, *id, its.origin, its.src, its.dst,
                     its.bytes, its.status, its.due_seconds, its.completion_us, std::nullopt,
                     its.late_us});
    if (!std::isnan(its.lost_us)) chain.back().lost_us = its.lost_us;
    if (chain.size() > 1) end_where_next_begins(chain.back(), chain[chain.size() - 2]);
    id = its.released_by;
  }
  std::ranges::reverse(chain);
  for (std::int32_t position = 0; ChainLink & link : chain) link.position = position++;
  return chain;
}

JobWindow::Rows JobWindow::close(const WindowRecord& window, std::int32_t workload) && {
  record_.window = window.window;
  record_.workload = workload;
  keep_lateness_of_idle_flows();
  count_transfers();
  record_.completion_is_lower_bound = record_.finished_transfers < record_.transfers;
  // A job that did not finish was still not done when its window closed.
  double end = std::max(start_seconds_, record_.completion_is_lower_bound ? window.seconds : 0);
  for (const Outcome& each : outcomes_) end = std::max(end, each.end_seconds());
  record_.completion_seconds = end - start_seconds_;
  if (record_.ideal_seconds > 0)
    record_.completion_ratio = *record_.completion_seconds / *record_.ideal_seconds;
  return {record_, steps(), slowest_chain()};
}

}  // namespace fabricmark
