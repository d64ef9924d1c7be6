#include "window/window_results.hpp"

#include "base/ranges.hpp"
#include "model/operations.hpp"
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

std::optional<double> lower_ceiling(const Seat& a, const Seat& b) {
  Extent ceilings;
  ceilings.include(a.ceiling_gbps);
  ceilings.include(b.ceiling_gbps);
  return ceilings.least;
}

/// What one end knows about a flow.
struct EndAccount {
  EndReport flow;
  /// By stream; empty unless the job keeps paths.
  std::vector<EndReport> lanes{};

  static auto members(auto& self) { return std::tie(self.flow, self.lanes); }
};

std::vector<EndAccount> accounts_of(const Job& job) {
  std::vector<EndAccount> accounts;
  for (EndReport& report : job.engine->reports(Grain::flow))
    accounts.push_back({std::move(report)});
  if (!job.keeps_paths) return accounts;
  auto lanes = job.engine->reports(Grain::lane);
  for (std::size_t lane = 0; lane < lanes.size(); ++lane)
    accounts[lane * accounts.size() / lanes.size()].lanes.push_back(std::move(lanes[lane]));
  return accounts;
}

void add_paths(std::vector<PathRecord>& paths, const FlowRecord& flow, const EndAccount& src,
               const EndAccount& dst, const FlowTerms& terms) {
  for (std::int32_t stream = 0; stream < std::ssize(src.lanes); ++stream) {
    PathRecord& path =
        paths.emplace_back(join_lane_ends(src.lanes[stream], dst.lanes.at(stream), terms));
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

}  // namespace

double record_flows(Session& session, const std::vector<Job>& jobs, const Case& current,
                    WindowKey key) {
  // The swap has a deadline of its own, which must not run while peers still wait for rank 0.
  any_rank(session.messenger, false);
  const auto theirs = swap_with_peers(session.messenger, jobs, [](const Job& job) {
    const auto accounts = accounts_of(job);
    std::vector<Bytes> packed(accounts.size());
    // The initiator joins them, so it has nothing to tell.
    for (std::size_t end = 0; end < packed.size(); ++end) {
      if (!job.ends[end].initiator) packed[end] = pack(accounts[end]);
    }
    return packed;
  });
  const Grid& grid = *session.placement.grid;
  const Rank self = session.messenger.rank();
  std::vector<FlowRecord> flows;
  std::vector<FlowError> errors;
  std::vector<PathRecord> paths;
  double last_end = 0;
  for (std::int32_t workload = 0; workload < std::ssize(jobs); ++workload) {
    const Job& job = jobs[workload];
    if (!job.engine) continue;
    const auto ours = accounts_of(job);
    const auto& settings = current.workloads[workload].settings;
    if (runs_on_gpus(settings.transport)) {
      for (const Stint& stint : job.engine->stints())
        last_end = std::max(last_end, to_seconds(job.start_delay + stint.stopped - stint.started));
      continue;
    }
    FlowTerms terms{
        .length = job.window->iterations ? std::nullopt : std::optional(job.window->duration),
        .start_delay = job.start_delay,
        .flow_timeout = job.window->flow_timeout,
        .lossy = is_lossy(settings.transport),
        .paced = is_paced(settings),
        .validate = settings.validate,
        .timed = settings.measure != Measure::bandwidth};
    for (std::size_t end = 0; end < ours.size() && job.ends[end].initiator; ++end) {
      const Rank peer = job.ends[end].peer;
      terms.ceiling_gbps = lower_ceiling(grid.seat(self), grid.seat(peer));
      const auto target = unpack<EndAccount>(theirs[workload][end]);
      auto outcome = join_ends(ours[end].flow, target.flow, terms);
      FlowRecord& flow = flows.emplace_back(outcome.record);
      flow.case_id = key.case_id;
      flow.window = key.window;
      flow.workload = workload;
      flow.src = self;
      flow.dst = peer;
      add_paths(paths, flow, ours[end], target, terms);
      last_end = std::max(last_end, flow.start_seconds + flow.seconds.value_or(0));
      if (!outcome.cause.empty())
        errors.push_back({key.window, workload, self, peer, std::move(outcome.cause)});
    }
  }
  record(session, flows);
  record(session, errors);
  record(session, paths);
  return reduce(session.messenger, last_end,
                [](double& all, double other) { all = std::max(all, other); });
}

void record_details(Session& session, const std::vector<Job>& jobs, const Case& current,
                    WindowKey key) {
  for (std::int32_t workload = 0; workload < std::ssize(jobs); ++workload) {
    if (is_plain(current.window, current.workloads[workload].settings)) continue;
    Details details = jobs[workload].engine ? jobs[workload].engine->details() : Details();
    const auto pass_on = [&](auto& rows) {
      for (auto& row : rows) {
        row.window = key.window;
        row.workload = workload;
      }
      record(session, rows);
    };
    pass_on(details.operations);
    pass_on(details.latencies);
    pass_on(details.histograms);
    pass_on(details.waits);
    if (!runs_on_gpus(current.workloads[workload].settings.transport)) continue;
    pass_on(details.collectives);
    pass_on(details.copies);
  }
}

void record_workers(Session& session, const std::vector<Job>& jobs, WindowKey key) {
  std::vector<WorkerRecord> rows;
  for (std::int32_t workload = 0; workload < std::ssize(jobs); ++workload) {
    if (!jobs[workload].engine) continue;
    for (const Stint& stint : jobs[workload].engine->stints())
      rows.push_back({key.window, workload, session.messenger.rank(), stint.sends, stint.cpu_share,
                      stint.busy_share});
  }
  record(session, rows);
}

void record_effective(Session& session, const std::vector<Job>& jobs, WindowKey key) {
  std::vector<Choice> choices;
  for (std::int32_t workload = 0; workload < std::ssize(jobs); ++workload) {
    if (!jobs[workload].engine) continue;
    for (const auto& [name, value] : jobs[workload].engine->effective()) {
      choices.push_back({workload, name, value, {session.messenger.rank()}});
    }
  }
  choices = reduce(session.messenger, std::move(choices), merge_choices);
  if (session.recorder == nullptr) return;
  std::vector<EffectiveRecord> rows;
  rows.reserve(choices.size());
  for (const Choice& choice : choices) {
    rows.push_back(
        {key.window, choice.workload, choice.name, choice.value, fold_numbers(choice.ranks)});
  }
  session.recorder->add(rows);
}

WindowRecord record_timing(Session& session, const std::vector<Job>& jobs, const Case& current,
                           WindowKey key, const Appointment& appointment, Crowding crowding) {
  const ClockModel& clock = session.clock;
  const Nanos traffic_stops = appointment.traffic_starts + traffic_time(current.window);
  Extent starts;
  Extent stops;
  Extent pauses;
  std::size_t workers = 0;
  for (const Job& job : jobs) {
    if (!job.engine) continue;
    workers += job.engine->worker_count();
    for (const Stint& stint : job.engine->stints()) {
      pauses.include(to_microseconds(stint.paused));
      if (!stint.sends) continue;
      const Nanos delay = job.start_delay > 0 ? current.window.warmup + job.start_delay : 0;
      starts.include(
          to_microseconds(clock.to_reference(stint.started) - appointment.traffic_starts - delay));
      if (!current.window.iterations)
        stops.include(to_microseconds(clock.to_reference(stint.stopped) - traffic_stops));
    }
  }
  const auto drift = clock.drift();
  const auto rows = gather(
      session.messenger, std::vector{TimingRecord{
                             .window = key.window,
                             .rank = session.messenger.rank(),
                             .clock_offset_us = to_microseconds(appointment.reading.offset),
                             .clock_drift_ppm = drift ? std::optional(*drift * 1e6) : std::nullopt,
                             .clock_uncertainty_us = to_microseconds(std::max(
                                 appointment.reading.uncertainty, clock.latest().uncertainty)),
                             .first_start_us = starts.least,
                             .last_start_us = starts.most,
                             .first_stop_us = stops.least,
                             .last_stop_us = stops.most,
                             .workers = static_cast<std::int32_t>(workers),
                             .yielded = crowding == Crowding::other_workers,
                             .shared_with_main = crowding != Crowding::nothing,
                             .paused_us = pauses.most}});
  if (session.recorder != nullptr) session.recorder->add(rows);

  double uncertainty_us = 0;
  for (const TimingRecord& row : rows) {
    for (const auto start : {row.first_start_us, row.last_start_us}) starts.include(start);
    for (const auto stop : {row.first_stop_us, row.last_stop_us}) stops.include(stop);
    uncertainty_us = std::max(uncertainty_us, row.clock_uncertainty_us);
  }
  return {.window = key.window,
          .case_id = key.case_id,
          .repeat = key.repeat,
          .opened_unix_ns = appointment.opens_by_wall_clock,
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
