// What a LaneEngine reports once a window has ended.

#include <fmt/core.h>

#include <algorithm>

#include "base/arithmetic.hpp"
#include "base/units.hpp"
#include "model/workload_settings.hpp"
#include "traffic/measure/engine_records.hpp"
#include "traffic/worker/lane_engine.hpp"

namespace fabricmark {

void LaneEngine::add_fault(FlowEndReport& report, std::size_t worker, Lane lane) const {
  const WorkerReading& reading = readings_[worker];
  const Fault& fault = reading.faults[lane];
  const bool stalled = fault.status == FlowStatus::stalled;
  const Nanos timeout = stall_timeout();
  report.status = fault.status;
  report.broke = true;
  report.cause = stalled ? fmt::format("no progress for {:.4g}s", to_seconds(timeout))
                 : fault.source == Fault::Source::completion ? explain_completion(fault)
                                                             : errno_text(fault.code);
  report.worked_earlier = is_restarted_;
  report.lasted.reset();
  if (reading.entries[lane].total.bytes > 0 ||
      (protocol_.two_way && reading.entries[reading.faults.size() + lane].total.bytes > 0))
    report.lasted = fault.at - reading.timing.started - (stalled ? timeout : 0);
}

void LaneEngine::add_counts(FlowEndReport& report, std::size_t worker, Lane lane) const {
  const WorkerReading& reading = readings_[worker];
  for (int way = 0; way < (protocol_.two_way ? 2 : 1); ++way) {
    const Meter::Reading& entry = reading.entries[way * reading.faults.size() + lane];
    const Counts inside = protocol_.job ? entry.total : entry.in_window;
    report.in_window = report.in_window.value_or(Counts{}) += inside;
    if (protocol_.only_reads || way == 1) report.reverse_bytes += inside.bytes;
    report.total_bytes = report.total_bytes.value_or(0) + entry.total.bytes;
    report.total_ops += entry.total.ops;
    report.last_moved = std::max(report.last_moved, entry.last_moved);
  }
  const Nanos opens = workers_[worker].context->timeline.opens;
  if (protocol_.plain && setup_.window.iterations && reading.entries[lane].total.ops > 0)
    report.finished =
        std::max(report.finished, std::optional(reading.entries[lane].last_count - opens));
  const bool may_rest = protocol_.paced || protocol_.scatters || protocol_.two_way ||
                        settings().load.burst_on > 0 || setup_.window.iterations || protocol_.job;
  auto& stall_us = report.health.longest_stall_us;
  if (!may_rest)
    stall_us = std::max(stall_us.value_or(0), to_microseconds(reading.entries[lane].longest_gap));
  report.started = std::min(report.started, reading.timing.started - opens);
  // A job rests during the warm-up of others.
  if (protocol_.job) report.started = 0;
  report.largest_completion =
      std::max(report.largest_completion, reading.largest_completions[lane]);
  report.rounding += reading.largest_completions[lane];
}

void LaneEngine::add_stats(FlowEndReport& report, const WorkerLanes& worker, Lane lane) const {
  const LaneStats& stats = worker.stats->lanes[lane];
  if ((setup_.window.iterations || protocol_.job) && stats.finished)
    report.finished =
        std::max(report.finished, std::optional(*stats.finished - worker.context->timeline.opens));
  if (stats.last_answer)
    report.last_answer = std::max(
        report.last_answer, std::optional(*stats.last_answer - worker.context->timeline.opens));
  report.due_ops += stats.due_ops;
  report.posted_ops += stats.posted_ops;
  if (!worker.stats->sequences.empty()) {
    if (worker.processing) add_to(report.health.processing_drops, stats.processing_drops);
    add_to(report.health.reordered_ops, worker.stats->sequences[lane].reordered());
    add_to(report.health.duplicate_ops, worker.stats->sequences[lane].duplicates());
  }

  const bool pongs = protocol_.pingpong && worker.plan->lanes[lane].initiator;
  if (!pongs) report.checked_bytes += stats.validation.checked_bytes;
  report.corrupt_ops += stats.validation.corrupt_ops;
  if (stats.validation.corrupt_ops == 0 || report.status == FlowStatus::corrupt) return;
  report.status = FlowStatus::corrupt;
  report.broke = false;
  report.cause = (setup_.qps > 1 ? fmt::format("stream {}, ", worker.members[lane].stream) : "") +
                 (pongs ? "the reply to " : "") + stats.validation.describe();
}

std::vector<FlowEndReport> LaneEngine::reports(ReportScope scope) const {
  const std::size_t per_end = scope == ReportScope::flow ? 1 : setup_.qps;
  std::vector<FlowEndReport> reports(setup_.ends.size() * per_end,
                                     {.started = INT64_MAX, .last_moved = -setup_.window.warmup});
  for (std::size_t index = 0; index < active_workers(); ++index) {
    const WorkerLanes& worker = workers_[index];
    for (Lane lane = 0; lane < worker.lane_states.size(); ++lane) {
      const auto end = worker.members[lane].end;
      if (!is_connected(end)) continue;
      FlowEndReport& report = reports[report_of(worker.members[lane], scope)];
      if (counts(end)) add_counts(report, index, lane);
      if (worker.stats) add_stats(report, worker, lane);
      if (is_worse(readings_[index].faults[lane].status, report.status))
        add_fault(report, index, lane);
    }
  }
  for (std::size_t index = 0; index < reports.size(); ++index) {
    FlowEndReport& report = reports[index];
    const auto end = index / per_end;
    report.decides = decides(end);
    if (!is_connected(end)) {
      report.status = FlowStatus::connect_failed;
      report.cause = connect_errors_[end];
    }
    if (scope == ReportScope::lane) {
      const WorkerLanes::Member member{end, static_cast<std::int64_t>(index % per_end)};
      if (setup_.ends[end].initiator) report.key = key_of(member);
      if (!is_connected(end) && connected_alone(member)) report.status = FlowStatus::unconfirmed;
      continue;
    }
    if (!protocol_.job) report.health.worst_gbps = aggregator_.worst_gbps(end);
    if (report.status != FlowStatus::ok && !report.broke)
      report.cause += " (" + describe_path(end) + ")";
    if (report.broke || (setup_.ends[end].initiator && (protocol_.lossy || protocol_.validate)))
      report.path = describe_path(end);
  }
  return reports;
}

EngineRecords LaneEngine::records() const {
  if (job_) return {.transfers = job_->records(workers_[0].context->timeline)};
  return engine_records_of(workers_, protocol_, setup_);
}

std::vector<WorkerTiming> LaneEngine::worker_timings() const {
  std::vector<WorkerTiming> worker_timings;
  worker_timings.reserve(readings_.size());
  for (const WorkerReading& reading : readings_) worker_timings.push_back(reading.timing);
  return worker_timings;
}

StringMap LaneEngine::effective() const {
  StringMap values;
  for (const Role role : {Role::sender, Role::receiver, Role::both}) {
    if (const auto count = std::ranges::count(workers_, role, &WorkerLanes::role); count > 0)
      values[role == Role::receiver ? "receiving_threads" : "threads"] = std::to_string(count);
  }
  if (!workers_.empty()) values["qps"] = std::to_string(setup_.qps);
  if (!protocol_.plain) values["loop"] = protocol_.job ? "job" : "per_operation";
  if (worker_count() > active_workers()) values["processed_by"] = processing_library(settings());
  if (protocol_.job) values["chunk_size"] = std::to_string(protocol_.specs[0].size);
  if (!protocol_.plain && !workers_.empty() && workers_.front().sends()) {
    const WorkerPlan& plan = *workers_.front().plan;
    values["depth"] = std::to_string(protocol_.scatters ? plan.scattered_depth : plan.depth);
  }
  if (is_restarted_) values["kept_load"] = "true";
  if (stall_timeout() != setup_.window.flow_timeout)
    values["flow_timeout"] = fmt::format("{:.1f}", to_seconds(stall_timeout()));
  return values;
}

}  // namespace fabricmark
