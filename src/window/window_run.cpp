#include "window/window_run.hpp"

#include "cluster/clock_sync.hpp"
#include "cluster/stop_signal.hpp"
#include "placement/unable_ranks.hpp"
#include "transport/transport_info.hpp"
#include "window/counter_sampler.hpp"
#include "window/load.hpp"
#include "window/trunk_survey.hpp"
#include "window/window_results.hpp"

namespace fabricmark {
namespace {

/// How much of a long window a kill can cost.
constexpr Nanos segment_length = 5 * second;
/// A job that has nothing to do for this long has ended.
constexpr Nanos idle_segment_length = second;
constexpr Nanos watch_period = 10 * millisecond;
constexpr Nanos shortest_watch_period = 200 * microsecond;

/// What the ranks tell each other at the end of each segment.
struct SegmentStatus {
  bool drained{};
  HeldLanes held = HeldLanes::undecided;
  int signal{};
  JobProgress jobs;
};

class WindowRun {
 public:
  WindowRun(RankSession& session, std::shared_ptr<Load> load, WindowKey key,
            const CoreAssignment& assignment)
      : session_(session),
        messenger_(session.messenger),
        load_(std::move(load)),
        case_(load_->running()),
        key_(key),
        assignment_(assignment),
        workloads_(load_->workloads()),
        timeline_{Intervals(case_.window)},
        sampler_(session, case_, key, assignment_.record) {}

  void run() {
    if (key_.is_followed) load_->hold();
    start();
    if (!key_.is_followed) load_->release();
    watch();
    const Nanos lasted = timeline_.since_opening(monotonic_now());
    session_.clock.add(compare_clocks(messenger_));
    record_samples();
    if (!key_.retest) {
      for (EventRecord& event : std::exchange(session_.between_windows, {}))
        events_.emplace_back(std::move(event)).window = key_.window;
    }
    record(session_, events_);
    const double flows_end = record_flows(session_, workloads_, case_, key_);
    const double transfers_end = record_engine_rows(session_, workloads_, case_, key_, lasted);
    const double last_end = reduce(messenger_, std::max(flows_end, transfers_end),
                                   [](double& all, double other) { all = std::max(all, other); });
    record_workers(session_, workloads_, key_);
    record_effective(session_, workloads_, key_);
    sampler_.record_rest();
    auto window = record_timing(session_, workloads_, case_, key_, agreed_start_, crowding_);
    if (case_.window.is_open_ended()) window.seconds = last_end;
    const auto close_engines = [&] {
      load_->for_each_engine([](Engine& engine) { engine.close(); });
    };
    const bool surveys_trunks = wants_trunk_loads(case_) && !key_.retest && !key_.trial;
    if (surveys_trunks) {
      // A key can be traced only once its connection is gone.
      close_engines();
      record_trunk_loads(session_, case_, window);
    }
    if (session_.sink != nullptr) session_.sink->close(window);
    if (!surveys_trunks && !load_->is_held()) close_engines();
  }

 private:
  /// Gives each worker a core if the rank has enough, and the main thread those left over.
  std::vector<WorkerPlace> place_workers() {
    std::size_t workers = 0;
    load_->for_each_engine([&](const Engine& engine) { workers += engine.worker_count(); });
    const CoreShare& share = assignment_.share;
    const bool yields = workers > 0 && (share.shared || workers > share.cores.size());
    const bool spare_cores = !yields && workers < share.cores.size();
    if (!spare_cores) crowding_ = yields ? Crowding::other_workers : Crowding::main_thread;
    if (!assignment_.pinned) return std::vector(workers, WorkerPlace{assignment_.roaming, yields});
    pin_thread(spare_cores ? Cores(share.cores.begin() + static_cast<std::ptrdiff_t>(workers),
                                   share.cores.end())
                           : share.cores);
    std::vector<WorkerPlace> places;
    for (std::size_t worker = 0; worker < workers; ++worker) {
      places.push_back({yields ? share.cores : Cores{share.cores[worker]}, yields});
    }
    return places;
  }

  /// Jobs time their round trips while no other traffic runs.
  void probe(std::span<const WorkerPlace> places) {
    load_->for_each_engine([&](Engine& engine) {
      engine.begin_probing(places.first(engine.worker_count()));
      places = places.subspan(engine.worker_count());
    });
    const Nanos deadline = monotonic_now() + session_.rank_timeout / 2;
    load_->for_each_engine([&](const Engine& engine) {
      for (; !engine.has_probed() && monotonic_now() < deadline; sleep_for(millisecond))
        messenger_.poll();
    });
    any_rank(messenger_, false);
    load_->for_each_engine([](Engine& engine) { engine.end_probing(); });
  }

  void start() {
    auto places = place_workers();
    if (has_a_job(case_)) probe(places);
    ClockModel& clock = session_.clock;
    clock.add(compare_clocks(messenger_));
    sampler_.begin_traffic();
    // The traffic of a held load may keep the main threads waiting.
    const Nanos starts =
        agree_on_instant(messenger_, load_->is_held() ? longest_lead : load_->age());
    timeline_.opens = clock.to_local(starts + case_.window.warmup);
    timeline_.drift = clock.drift().value_or(0);
    agreed_start_ = {starts, wall_now() + (timeline_.opens - monotonic_now()), clock.latest()};
    std::span<WorkerPlace> left = places;
    for (std::size_t index = 0; index < workloads_.size(); ++index) {
      const LocalWorkload& local = workloads_[index];
      if (!local.engine) continue;
      if (transport_info(case_.workloads[index].settings.transport).traffic ==
          Traffic::collectives) {
        // The threads that NCCL starts inherit the cores of the worker, and may have no other.
        if (assignment_.pinned) left[0].cores = assignment_.share.cores;
        left[0].yields = true;
      }
      const auto workers = local.engine->worker_count();
      local.engine->start(
          {Intervals(*local.window), timeline_.to_local(local.start_delay), timeline_.drift},
          left.first(workers));
      left = left.subspan(workers);
    }
  }

  void record_samples() {
    record(session_, std::exchange(samples_, {}));
    record(session_, std::exchange(latency_samples_, {}));
    sampler_.record_samples();
  }

  void collect() {
    for (std::int32_t workload = 0; workload < std::ssize(workloads_); ++workload) {
      if (!workloads_[workload].engine) continue;
      SampleBatch batch;
      workloads_[workload].engine->collect(batch);
      const auto keep = [&](auto& collected, auto& kept) {
        for (auto& sample : collected) {
          sample.case_id = key_.case_id;
          sample.window = key_.window;
          sample.workload = workload;
          sample.start_seconds += to_seconds(workloads_[workload].start_delay);
          kept.push_back(sample);
        }
      };
      keep(batch.samples, samples_);
      keep(batch.latency_samples, latency_samples_);
      for (const auto& event : batch.events) note_event(event);
    }
  }

  /// A failing queue can raise thousands of the same event.
  void note_event(const std::string& event) {
    const double now = to_seconds(monotonic_now() - timeline_.opens);
    for (auto earlier = events_.rbegin();
         earlier != events_.rend() && now - earlier->at_seconds < 1; ++earlier) {
      if (earlier->event != event) continue;
      ++earlier->count;
      return;
    }
    events_.push_back({key_.window, messenger_.rank(), now, event});
  }

  SegmentStatus own_status() {
    SegmentStatus own{.signal = stop_signal(), .jobs = {}};
    if (!case_.window.is_open_ended() && monotonic_now() < timeline_.traffic_stops()) return own;
    if (load_->is_held()) {
      own.held = load_->read_held();
    } else {
      own.drained = load_->drained();
    }
    return own;
  }

  SegmentStatus await_segment_end(Nanos end) {
    // Most flows drain soon after they may, so the looks are closest then.
    const Nanos earliest_end =
        case_.window.is_open_ended() ? timeline_.traffic_starts() : timeline_.traffic_stops();
    SegmentStatus own = own_status();
    for (; !own.drained && own.held == HeldLanes::undecided && own.signal == 0 &&
           monotonic_now() < end;
         own = own_status()) {
      messenger_.poll();
      const Nanos left = earliest_end - monotonic_now();
      sleep_for(std::clamp(std::max(left, -left / 4), shortest_watch_period, watch_period));
    }
    load_->for_each_engine([&](const Engine& engine) { own.jobs += engine.job_progress(); });
    return all_reduce(messenger_, own, [](SegmentStatus& all, SegmentStatus other) {
      all.drained = all.drained && other.drained;
      all.held = worse_of(all.held, other.held);
      all.signal = std::max(all.signal, other.signal);
      all.jobs += other.jobs;
    });
  }

  /// Returns when every rank has drained and this one's workers have ended, or else when all the
  /// lanes of a held load have shown that they outlasted the window.
  void watch() {
    std::function<void()> outer_housekeeping;
    outer_housekeeping = messenger_.set_housekeeping([&] {
      collect();
      sampler_.watch(timeline_);
      if (outer_housekeeping) outer_housekeeping();
    });
    const ScopeExit restore([&] { messenger_.set_housekeeping(outer_housekeeping); });
    JobProgress jobs{.is_busy = true};
    for (Nanos end = timeline_.traffic_starts() + segment_length;;
         end = monotonic_now() + (jobs.is_busy ? segment_length : idle_segment_length)) {
      const SegmentStatus status = await_segment_end(end);
      if (status.drained || status.held == HeldLanes::moving) break;
      // Only a drain finds all that has failed, and the next window must connect it afresh.
      if (status.held == HeldLanes::broken) load_->release();
      // What is left waits for transfers that have failed, or for notices that were lost.
      if (!jobs.is_busy && !status.jobs.is_busy && status.jobs.events == jobs.events)
        load_->for_each_engine([](Engine& engine) { engine.cut_off(); });
      if (case_.window.has_only_jobs) jobs = status.jobs;
      record_samples();
      if (status.signal != 0) throw Stopped(status.signal);
      if (session_.sink != nullptr) session_.sink->save_segment();
    }
    sampler_.end_traffic(load_->is_held());
    if (!load_->is_held()) load_->for_each_engine([](Engine& engine) { engine.stop(); });
    collect();
  }

  RankSession& session_;
  Messenger& messenger_;
  std::shared_ptr<Load> load_;
  const Case& case_;
  WindowKey key_;
  const CoreAssignment& assignment_;
  const std::vector<LocalWorkload>& workloads_;
  Timeline timeline_;
  CounterSampler sampler_;
  AgreedStart agreed_start_;
  Crowding crowding_ = Crowding::nothing;
  std::vector<Sample> samples_;
  std::vector<LatencySample> latency_samples_;
  std::vector<EventRecord> events_;
};

WindowOverrides among_able(WindowOverrides choice, const Case& current,
                           const EndpointTable& table) {
  if (current.unable.empty()) return choice;
  choice.groups = without_unable(std::move(choice.groups), current, table);
  const auto dropped = std::erase_if(choice.exact, [&](const KeyedPath& flow) {
    return choice.groups[flow.from] < 0 || choice.groups[flow.to] < 0;
  });
  // Without exact flows, the pattern's would run.
  if (dropped > 0 && choice.exact.empty()) choice.groups.assign(table.size(), -1);
  return choice;
}

}  // namespace

void end_held_load(RankSession& session) {
  const auto held = std::exchange(session.held_load, nullptr);
  if (!held) return;
  const Strings failures = held->end(session.messenger);
  if (failures.empty()) return;
  session.between_windows.push_back({.rank = session.messenger.rank(),
                                     .event = "a flow failed between two windows: " + failures[0],
                                     .count = std::ssize(failures)});
}

void run_window(RankSession& session, const Case& current, WindowKey key,
                const WindowOverrides& asked) {
  const WindowOverrides choice = among_able(asked, current, *session.placement.table);
  if (session.held_load && !session.held_load->serves(key, choice)) end_held_load(session);
  const CoreAssignment& assignment = session.cores.apply(current);
  auto load = std::exchange(session.held_load, nullptr);
  if (!load) load = std::make_shared<Load>(session, current, key, choice);
  auto window = std::make_unique<WindowRun>(session, load, key, assignment);
  try {
    window->run();
  } catch (const AgreedError&) {
    throw;
  } catch (...) {
    // The job is about to be aborted. Waiting here for a stuck worker would keep the cause unsaid.
    [[maybe_unused]] static const WindowRun* const abandoned = window.release();
    throw;
  }
  if (load->is_held()) session.held_load = std::move(load);
}

}  // namespace fabricmark
