#include "window/window_results.hpp"

#include "base/ranges.hpp"
#include "output/progress.hpp"
#include "transport/transport_info.hpp"
#include "window/flow_outcome.hpp"

namespace fabricmark {
namespace {

/// The least and the most of some values, if there are any.
struct Extent {
  std::optional<double> least;
  std::optional<double> most;

  void include(std::optional<double> value) {
    if (!value) return;
    least = std::min(least.value_or(*value), *value);
    most = std::max(most, value);
  }
  std::optional<double> width() const {
    return least ? std::optional(*most - *least) : std::nullopt;
  }
};

/// A value that the engines of some ranks chose for a setting.
struct Choice {
  std::int32_t workload{};
  std::string name;
  std::string value;
  Ranks ranks;

  static auto members(auto& self) {
    return std::tie(self.workload, self.name, self.value, self.ranks);
  }
};

void merge_choices(std::vector<Choice>& all, std::vector<Choice>&& more) {
  for (Choice& choice : more) {
    const auto same = std::find_if(all.begin(), all.end(), [&](const Choice& other) {
      return other.workload == choice.workload && other.name == choice.name &&
             other.value == choice.value;
    });
    if (same == all.end()) {
      all.push_back(std::move(choice));
    } else {
      same->ranks.insert(same->ranks.end(), choice.ranks.begin(), choice.ranks.end());
    }
  }
}

std::optional<double> lower_ceiling(const EndpointInfo& a, const EndpointInfo& b) {
  Extent ceilings;
  ceilings.include(a.ceiling_gbps);
  ceilings.include(b.ceiling_gbps);
  return ceilings.least;
}

/// What one end knows about a flow.
struct EndResult {
  FlowEndReport flow;
  /// There is one for each lane if the workload keeps paths.
  std::vector<FlowEndReport> lanes{};

  static auto members(auto& self) { return std::tie(self.flow, self.lanes); }
};

std::vector<EndResult> results_of(const LocalWorkload& local) {
  std::vector<EndResult> results;
  for (FlowEndReport& report : local.engine->reports(ReportScope::flow))
    results.push_back({std::move(report)});
  if (!local.keeps_paths) return results;
  auto lanes = local.engine->reports(ReportScope::lane);
  for (std::size_t lane = 0; lane < lanes.size(); ++lane)
    results[lane * results.size() / lanes.size()].lanes.push_back(std::move(lanes[lane]));
  return results;
}

void add_paths(std::vector<PathRecord>& paths, const FlowRecord& flow, const EndResult& src,
               const EndResult& dst, const FlowParameters& parameters) {
  for (std::int32_t stream = 0; stream < std::ssize(src.lanes); ++stream) {
    PathRecord& path =
        paths.emplace_back(join_lane_ends(src.lanes[stream], dst.lanes.at(stream), parameters));
    path.window = flow.window;
    path.workload = flow.workload;
    path.src = flow.src;
    path.dst = flow.dst;
    path.stream = stream;
    if (src.lanes.size() == 1) path.status = flow.status;
    if (flow.status != FlowStatus::connect_failed) continue;
    // One end may have started without the other, which says nothing about a lane's route.
    if (path.status != FlowStatus::connect_failed) path.status = FlowStatus::unconfirmed;
    path.bytes = path.retransmits = std::nullopt;
    path.longest_stall_us.reset();
  }
}

void swap_sent_counts(Messenger& messenger, const std::vector<LocalWorkload>& workloads) {
  using SentOps = std::vector<std::int64_t>;
  const auto theirs = swap_with_peers(messenger, workloads, [](const LocalWorkload& local) {
    const auto lanes = local.engine->reports(ReportScope::lane);
    std::vector<SentOps> counts(local.ends.size());
    for (std::size_t lane = 0; lane < lanes.size(); ++lane)
      counts[lane * counts.size() / lanes.size()].push_back(lanes[lane].total_ops);
    std::vector<Bytes> packed(counts.size());
    std::ranges::transform(counts, packed.begin(), pack<SentOps>);
    return packed;
  });
  for (std::size_t index = 0; index < workloads.size(); ++index) {
    if (!workloads[index].engine) continue;
    std::vector<SentOps> counts;
    for (const Bytes& each : theirs[index]) counts.push_back(unpack<SentOps>(each));
    workloads[index].engine->take_sent_counts(counts);
  }
}

}  // namespace

double record_flows(RankSession& session, const std::vector<LocalWorkload>& workloads,
                    const Case& current, WindowKey key) {
  // The swap has a deadline of its own, which must not run while peers still wait for rank 0.
  any_rank(session.messenger, false);
  if (std::ranges::any_of(current.workloads, [](const Workload& each) {
        return transport_info(each.settings.transport).shares_receive_queues;
      }))
    swap_sent_counts(session.messenger, workloads);
  const auto theirs = swap_with_peers(session.messenger, workloads, [](const LocalWorkload& local) {
    const auto results = results_of(local);
    std::vector<Bytes> packed(results.size());
    // The initiator joins them, so it has nothing to tell.
    for (std::size_t end = 0; end < packed.size(); ++end) {
      if (!local.ends[end].initiator) packed[end] = pack(results[end]);
    }
    return packed;
  });
  const EndpointTable& table = *session.placement.table;
  const Rank self = session.messenger.rank();
  std::vector<FlowRecord> flows;
  std::vector<FlowError> errors;
  std::vector<PathRecord> paths;
  std::vector<NoticeError> notice_errors;
  double last_end = 0;
  for (std::int32_t workload = 0; workload < std::ssize(workloads); ++workload) {
    const LocalWorkload& local = workloads[workload];
    if (!local.engine) continue;
    const auto ours = results_of(local);
    const auto& settings = current.workloads[workload].settings;
    if (!has_flows(settings.transport)) {
      for (const WorkerTiming& timing : local.engine->worker_timings())
        last_end =
            std::max(last_end, to_seconds(local.start_delay + timing.stopped - timing.started));
      continue;
    }
    FlowParameters parameters{.length = local.window->is_open_ended() || settings.job.is_set()
                                            ? std::nullopt
                                            : std::optional(local.window->duration),
                              .start_delay = local.start_delay,
                              .flow_timeout = local.window->flow_timeout,
                              .lossy = transport_info(settings.transport).is_lossy(),
                              .paced = is_paced(settings),
                              .validate = settings.validate,
                              .timed = settings.measure != Measure::bandwidth,
                              .in_job = settings.job.is_set()};
    for (std::size_t end = 0; end < ours.size(); ++end) {
      if (!local.ends[end].initiator) continue;
      const Rank peer = local.ends[end].peer;
      parameters.ceiling_gbps = lower_ceiling(table.info(self), table.info(peer));
      const auto target = unpack<EndResult>(theirs[workload][end]);
      auto outcome = join_ends(ours[end].flow, target.flow, parameters);
      if (local.ends[end].for_notices) {
        if (is_failure(outcome.record.status))
          notice_errors.push_back({key.window, workload, self, peer, std::move(outcome.cause)});
        continue;
      }
      FlowRecord& flow = flows.emplace_back(outcome.record);
      flow.case_id = key.case_id;
      flow.window = key.window;
      flow.workload = workload;
      flow.src = self;
      flow.dst = peer;
      add_paths(paths, flow, ours[end], target, parameters);
      last_end = std::max(last_end, flow.start_seconds + flow.seconds.value_or(0));
      if (!outcome.cause.empty())
        errors.push_back({key.window, workload, self, peer, std::move(outcome.cause)});
    }
  }
  record(session, flows);
  record(session, errors);
  record(session, paths);
  if (has_a_job(current)) record(session, notice_errors);
  return last_end;
}

double record_engine_rows(RankSession& session, const std::vector<LocalWorkload>& workloads,
                          const Case& current, WindowKey key, Nanos lasted) {
  const double cut_off = to_seconds(std::min(lasted, current.window.job_deadline.value_or(0)));
  double last_end = 0;
  for (std::int32_t workload = 0; workload < std::ssize(workloads); ++workload) {
    if (is_plain(current.window, current.workloads[workload].settings)) continue;
    // This does not compile if EngineRecords has a table that is not named here.
    auto [operations, latencies, histograms, waits, collectives, copies, transfers, processing] =
        workloads[workload].engine ? workloads[workload].engine->records() : EngineRecords();
    const auto pass_on = [&](auto& rows) {
      for (auto& row : rows) {
        row.window = key.window;
        row.workload = workload;
      }
      record(session, rows);
    };
    if (const LocalWorkload& local = workloads[workload]; local.job.part) {
      complete_transfer_rows(local.job, local.start_delay, transfers);
      last_end = std::max(last_end, last_end_of(transfers, cut_off));
      pass_on(transfers);
      continue;
    }
    pass_on(operations);
    pass_on(latencies);
    pass_on(histograms);
    pass_on(waits);
    if (current.workloads[workload].settings.process.is_set()) pass_on(processing);
    if (has_flows(current.workloads[workload].settings.transport)) continue;
    pass_on(collectives);
    pass_on(copies);
  }
  return last_end;
}

void record_workers(RankSession& session, const std::vector<LocalWorkload>& workloads,
                    WindowKey key) {
  std::vector<WorkerRecord> rows;
  for (std::int32_t workload = 0; workload < std::ssize(workloads); ++workload) {
    if (!workloads[workload].engine) continue;
    for (const WorkerTiming& timing : workloads[workload].engine->worker_timings()) {
      WorkerRecord& row =
          rows.emplace_back(WorkerRecord{key.window, workload, session.messenger.rank(),
                                         timing.sends, timing.cpu_share, timing.busy_share});
      if (!timing.port_drops) continue;
      row.missed_packets = timing.port_drops->missed;
      row.bad_packets = timing.port_drops->bad;
      row.buffer_shortages = timing.port_drops->buffer_shortages;
    }
  }
  record(session, rows);
}

void record_effective(RankSession& session, const std::vector<LocalWorkload>& workloads,
                      WindowKey key) {
  std::vector<Choice> choices;
  for (std::int32_t workload = 0; workload < std::ssize(workloads); ++workload) {
    if (!workloads[workload].engine) continue;
    for (const auto& [name, value] : workloads[workload].engine->effective()) {
      choices.push_back({workload, name, value, {session.messenger.rank()}});
    }
  }
  choices = reduce(session.messenger, std::move(choices), merge_choices);
  if (session.sink == nullptr) return;
  std::vector<EffectiveRecord> rows;
  rows.reserve(choices.size());
  for (const Choice& choice : choices) {
    rows.push_back(
        {key.window, choice.workload, choice.name, choice.value, fold_numbers(choice.ranks)});
  }
  session.sink->add(rows);
}

WindowRecord record_timing(RankSession& session, const std::vector<LocalWorkload>& workloads,
                           const Case& current, WindowKey key, const AgreedStart& agreed_start,
                           Crowding crowding) {
  const ClockModel& clock = session.clock;
  const Nanos traffic_stops = agreed_start.traffic_starts + traffic_time(current.window);
  Extent starts;
  Extent stops;
  Extent pauses;
  std::size_t workers = 0;
  for (const LocalWorkload& local : workloads) {
    if (!local.engine) continue;
    workers += local.engine->worker_count();
    for (const WorkerTiming& timing : local.engine->worker_timings()) {
      pauses.include(to_microseconds(timing.paused));
      if (!timing.sends) continue;
      const Nanos delay = local.start_delay > 0 ? current.window.warmup + local.start_delay : 0;
      starts.include(to_microseconds(clock.to_reference(timing.started) -
                                     agreed_start.traffic_starts - delay));
      if (!current.window.is_open_ended())
        stops.include(to_microseconds(clock.to_reference(timing.stopped) - traffic_stops));
    }
  }
  const auto drift = clock.drift();
  const auto rows = gather(
      session.messenger, std::vector{TimingRecord{
                             .window = key.window,
                             .rank = session.messenger.rank(),
                             .clock_offset_us = to_microseconds(agreed_start.reading.offset),
                             .clock_drift_ppm = drift ? std::optional(*drift * 1e6) : std::nullopt,
                             .clock_uncertainty_us = to_microseconds(std::max(
                                 agreed_start.reading.uncertainty, clock.latest().uncertainty)),
                             .first_start_us = starts.least,
                             .last_start_us = starts.most,
                             .first_stop_us = stops.least,
                             .last_stop_us = stops.most,
                             .workers = static_cast<std::int32_t>(workers),
                             .yielded = crowding == Crowding::other_workers,
                             .shared_with_main = crowding != Crowding::nothing,
                             .paused_us = pauses.most}});
  if (session.sink != nullptr) session.sink->add(rows);

  double uncertainty_us = 0;
  for (const TimingRecord& row : rows) {
    for (const auto start : {row.first_start_us, row.last_start_us}) starts.include(start);
    for (const auto stop : {row.first_stop_us, row.last_stop_us}) stops.include(stop);
    uncertainty_us = std::max(uncertainty_us, row.clock_uncertainty_us);
  }
  return {.window = key.window,
          .case_id = key.case_id,
          .repeat = key.repeat,
          .opened_unix_ns = agreed_start.opens_by_wall_clock,
          .seconds = to_seconds(current.window.duration),
          .warmup_seconds = to_seconds(current.window.warmup),
          .cooldown_seconds = to_seconds(current.window.cooldown),
          .start_skew_us = starts.width(),
          .stop_skew_us = stops.width(),
          .clock_uncertainty_us = uncertainty_us,
          .round = key.round,
          .trial = key.trial,
          .retest = key.retest};
}

}  // namespace fabricmark
