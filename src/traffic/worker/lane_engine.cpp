#include "traffic/worker/lane_engine.hpp"

#include <algorithm>

#include "model/workload_settings.hpp"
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

}  // namespace fabricmark
