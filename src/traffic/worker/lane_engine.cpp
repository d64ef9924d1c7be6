#include "traffic/worker/lane_engine.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/arithmetic.hpp"
#include "base/units.hpp"
#include "model/workload_settings.hpp"
#include "traffic/measure/engine_records.hpp"
#include "transport/transport_info.hpp"

namespace fabricmark {

namespace {

/// This is longer than the gaps in a queue that is draining, and than most paths.
constexpr Nanos lossy_linger = 250 * millisecond;

}  // namespace

LaneEngine::LaneEngine(EngineSetup setup)
    : setup_(std::move(setup)),
      protocol_(setup_.window, settings()),
      workers_(assign_lanes(setup_, protocol_)),
      connect_errors_(setup_.ends.size()) {}

void LaneEngine::fail_to_connect(std::size_t end, const std::string& cause) {
  if (is_connected(end)) connect_errors_[end] = cause;
}

std::size_t LaneEngine::active_workers() const {
  return workers_.size() - std::ranges::count(workers_, Role::passive, &WorkerLanes::role);
}

std::size_t LaneEngine::worker_count() const {
  return active_workers() + std::ranges::count_if(workers_, [](const WorkerLanes& worker) {
           return worker.processing != nullptr;
         });
}

Processing* LaneEngine::add_processing(WorkerLanes& worker, std::int64_t capacity, const Gpu* gpu) {
  if (!settings().process.is_set() || worker.role != Role::receiver) return nullptr;
  // Processing that hangs must be reported before its flows count as stalled.
  worker.processing =
      prepare_processing({.settings = settings().process,
                          .capacity = static_cast<std::size_t>(capacity),
                          .header_size = transport_info(settings().transport).header_size,
                          .patience = setup_.window.flow_timeout * 3 / 4},
                         gpu, setup_.keep_alive);
  return worker.processing.get();
}

/// Only an end that knows of arrival has a series.
std::vector<std::optional<SampleAggregator::Track>> LaneEngine::tracks_of(
    const WorkerLanes& worker) const {
  std::vector<std::optional<SampleAggregator::Track>> tracks;
  for (int way = 0; way < (protocol_.two_way ? 2 : 1); ++way) {
    for (const auto& [end, stream] : worker.members) {
      const FlowEnd& flow = setup_.ends[end];
      auto& track = tracks.emplace_back();
      if (!is_connected(end) || flow.for_notices ||
          !(decides(end) || (!flow.initiator && protocol_.target_counts)))
        continue;
      const bool read = protocol_.only_reads || way == 1;
      track = {flow.initiator != read ? Direction::tx : Direction::rx,
               aggregator_.follows_flows() ? std::optional(end) : std::nullopt};
    }
  }
  return tracks;
}

void LaneEngine::start_worker(std::size_t index, const Timeline& timeline,
                              std::vector<std::uint32_t> columns, const WorkerPlace& place) {
  WorkerLanes& worker = workers_[index];
  for (Lane lane = 0; lane < worker.lane_states.size(); ++lane) {
    if (!is_connected(worker.members[lane].end)) worker.lane_states.close(lane);
  }
  worker.context = std::make_unique<WorkerContext>(timeline, worker.lane_states, std::move(columns),
                                                   2 * setup_.rank_timeout);
  worker.context->flow_timeout = stall_timeout();
  worker.context->yields = place.yields;
  worker.context->holds_load = holds_load_;
  worker.context->linger = protocol_.lossy && worker.role == Role::receiver ? lossy_linger : 0;
  const auto loop = [this, index, &context = *worker.context] { work(index, context); };
  if (worker.thread) return worker.thread->run_next(*worker.context, loop);
  worker.thread = std::make_unique<Worker>(*worker.context, place.cores, loop);
}

void LaneEngine::begin_probing(std::span<const WorkerPlace> places) {
  if (!protocol_.job) return;
  std::vector<const WorkerPlan*> plans;
  plans.reserve(workers_.size());
  for (const WorkerLanes& worker : workers_) plans.push_back(worker.plan.get());
  job_ = std::make_unique<JobState>(*setup_.job, setup_.rank, plans);
  // Drawn transfers start until the window closes, so the last of them must be let finish.
  if (const WindowSettings& window = setup_.window; settings().job.kind != JobKind::flow_sizes)
    job_->deadline = window.is_open_ended() ? window.job_deadline : window.duration;
  job_->is_probing = true;
  for (std::size_t index = 0; index < workers_.size(); ++index)
    start_worker(index, {Intervals(setup_.window), monotonic_now()}, {0}, places[index]);
}

void LaneEngine::end_probing() {
  if (!job_) return;
  stop();
  for (WorkerLanes& worker : workers_) worker.thread->check(setup_.rank_timeout);
  job_->is_probing = false;
}

void LaneEngine::start(const Timeline& timeline, std::span<const WorkerPlace> places) {
  if (holds_load_ && std::exchange(has_started_, true)) return restart(timeline);
  auto spare = places.begin() + static_cast<std::ptrdiff_t>(active_workers());
  for (std::size_t index = 0; index < active_workers(); ++index) {
    start_worker(index, timeline, aggregator_.add_worker(tracks_of(workers_[index])),
                 places[index]);
    if (!workers_[index].processing) continue;
    const WorkerPlace& place = *spare++;
    workers_[index].processing->start(
        {timeline.opens, timeline.closes(), timeline.intervals.is_open_ended()}, place.cores,
        place.yields);
  }
}

void LaneEngine::run_on_workers(const std::function<void(std::size_t)>& act) {
  // The engine keeps them, since a worker may still come to one after this has thrown.
  requests_.clear();
  for (std::size_t index = 0; index < active_workers(); ++index)
    workers_[index].context->request = &requests_.emplace_back([act, index] { act(index); });
  for (const WorkerLanes& worker : workers_) {
    while (worker.thread && worker.context->request != nullptr) {
      worker.thread->check(setup_.rank_timeout);
      setup_.keep_alive();
      sleep_for(100 * microsecond);
    }
  }
}

void LaneEngine::restart(const Timeline& timeline) {
  is_restarted_ = true;
  aggregator_.restart();
  run_on_workers([this, timeline](std::size_t index) {
    workers_[index].context->restart(timeline, monotonic_now());
  });
  note_restart();
}

LaneEngine::WorkerReading LaneEngine::read_worker(std::size_t index) const {
  const WorkerLanes& worker = workers_[index];
  const WorkerContext& context = *worker.context;
  WorkerReading reading{
      .entries = context.meter.read(),
      .faults = {},
      .largest_completions = {},
      .timing = {worker.sends(), context.started_at, context.stopped_at, context.paused,
                 context.busy_time.cpu_share(),
                 protocol_.tracks_busy_time() ? context.busy_time.busy_share() : std::nullopt}};
  for (Lane lane = 0; lane < worker.lane_states.size(); ++lane) {
    reading.faults.push_back(worker.lane_states.fault(lane));
    reading.largest_completions.push_back(largest_completion(index, lane));
  }
  return reading;
}

HeldLanes LaneEngine::read_held_load() {
  if (!std::ranges::all_of(connect_errors_, &std::string::empty)) return HeldLanes::broken;
  readings_.resize(active_workers());
  run_on_workers([this](std::size_t index) { readings_[index] = read_worker(index); });
  bool all_moved = true;
  for (const WorkerReading& reading : readings_) {
    for (const Fault& fault : reading.faults) {
      if (fault.status != FlowStatus::ok) return HeldLanes::broken;
    }
    all_moved =
        all_moved && std::ranges::all_of(reading.entries, &Meter::Reading::moved_after_window);
  }
  if (!all_moved) return HeldLanes::undecided;
  note_end_of_window();
  return HeldLanes::moving;
}

void LaneEngine::release_load() {
  holds_load_ = false;
  for (WorkerLanes& worker : workers_) {
    if (worker.context) worker.context->holds_load = false;
  }
}

void LaneEngine::cut_off() {
  if (job_) job_->is_cut_off = true;
}

void LaneEngine::collect(SampleBatch& batch) {
  for (WorkerLanes& worker : workers_) {
    if (!worker.thread) continue;
    worker.thread->check(setup_.rank_timeout);
    if (worker.processing) worker.processing->check();
    if (worker.context->meter.overflowed() ||
        (worker.stats && worker.stats->series && worker.stats->series->overflowed())) {
      throw RunError(
          "samples came faster than they could be saved; raise interval or rank_timeout");
    }
  }
  aggregator_.collect(workers_, batch);
}

bool LaneEngine::drained() const {
  return std::ranges::all_of(workers_, [](const WorkerLanes& worker) {
    return !worker.sends() || worker.context->drained || worker.thread->finished();
  });
}

void LaneEngine::stop() {
  for (WorkerLanes& worker : workers_) {
    if (worker.context) worker.context->command = WorkerCommand::senders_done;
  }
  for (WorkerLanes& worker : workers_) {
    while (worker.thread && !worker.thread->finished()) {
      worker.thread->check(setup_.rank_timeout);
      setup_.keep_alive();
      sleep_for(100 * microsecond);
    }
    if (worker.processing) worker.processing->finish(setup_.keep_alive);
  }
  readings_.clear();
  for (std::size_t index = 0; index < active_workers(); ++index)
    readings_.push_back(read_worker(index));
  note_end_of_window();
}

void LaneEngine::abandon() {
  for (WorkerLanes& worker : workers_) {
    if (worker.context) worker.context->command = WorkerCommand::abandon;
  }
  for (WorkerLanes& worker : workers_) {
    worker.thread.reset();
    worker.processing.reset();
  }
}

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
