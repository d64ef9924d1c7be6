#include "traffic/worker/lane_engine.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/arithmetic.hpp"
#include "base/units.hpp"
#include "model/workload_settings.hpp"
#include "traffic/measure/engine_records.hpp"

namespace fabricmark {

namespace {

/// Longer than the gaps in a queue that is draining, and than most paths.
constexpr Nanos lossy_linger = 250 * millisecond;

}  // namespace

LaneEngine::LaneEngine(EngineSetup setup)
    : setup_(std::move(setup)),
      protocol_(setup_.window, settings()),
      teams_(form_teams(setup_, protocol_)),
      connect_errors_(setup_.ends.size()) {}

void LaneEngine::fail_to_connect(std::size_t end, const std::string& cause) {
  if (is_connected(end)) connect_errors_[end] = cause;
}

std::size_t LaneEngine::worker_count() const {
  return std::count_if(teams_.begin(), teams_.end(),
                       [](const Team& team) { return team.role != Role::passive; });
}

/// Only an end that knows of arrival has a series.
std::vector<std::optional<Series::Track>> LaneEngine::tracks_of(const Team& team) const {
  std::vector<std::optional<Series::Track>> tracks;
  for (int way = 0; way < (protocol_.two_way ? 2 : 1); ++way) {
    for (const auto& [end, stream] : team.members) {
      const FlowEnd& flow = setup_.ends[end];
      auto& track = tracks.emplace_back();
      if (!is_connected(end) || !(decides(end) || (!flow.initiator && protocol_.target_counts)))
        continue;
      const bool read = protocol_.only_reads || way == 1;
      track = {flow.initiator != read ? Direction::tx : Direction::rx,
               series_.follows_flows() ? std::optional(end) : std::nullopt};
    }
  }
  return tracks;
}

void LaneEngine::start(const Timeline& timeline, std::span<const WorkerPlace> places) {
  for (std::size_t index = 0; index < worker_count(); ++index) {
    Team& team = teams_[index];
    for (Lane lane = 0; lane < team.book.size(); ++lane) {
      if (!is_connected(team.members[lane].end)) team.book.close(lane);
    }
    team.duty = std::make_unique<Duty>(timeline, team.book, series_.add_team(tracks_of(team)),
                                       2 * setup_.rank_timeout);
    team.duty->flow_timeout = stall_timeout();
    team.duty->yields = places[index].yields;
    team.duty->linger = protocol_.lossy && team.role == Role::receiver ? lossy_linger : 0;
    team.worker = std::make_unique<Worker>(
        *team.duty, places[index].cores, [this, index, &duty = *team.duty] { work(index, duty); });
  }
}

void LaneEngine::collect(Harvest& harvest) {
  for (Team& team : teams_) {
    if (!team.worker) continue;
    team.worker->check(setup_.rank_timeout);
    if (team.duty->meter.overflowed() ||
        (team.ledger && team.ledger->series && team.ledger->series->overflowed())) {
      throw RunError(
          "samples came faster than they could be saved; raise interval or rank_timeout");
    }
  }
  series_.collect(teams_, harvest);
}

bool LaneEngine::drained() const {
  return std::all_of(teams_.begin(), teams_.end(), [](const Team& team) {
    return !team.sends() || team.duty->drained || team.worker->finished();
  });
}

void LaneEngine::stop() {
  for (Team& team : teams_) {
    if (team.duty) team.duty->order = Order::senders_done;
  }
  for (Team& team : teams_) {
    while (team.worker && !team.worker->finished()) {
      team.worker->check(setup_.rank_timeout);
      setup_.keep_alive();
      sleep_for(millisecond);
    }
  }
}

void LaneEngine::abandon() {
  for (Team& team : teams_) {
    if (team.duty) team.duty->order = Order::abandon;
  }
  for (Team& team : teams_) team.worker.reset();
}

void LaneEngine::add_fault(EndReport& report, const Team& team, Lane lane) const {
  const Fault& fault = team.book.fault(lane);
  const bool stalled = fault.status == FlowStatus::stalled;
  const Nanos timeout = stall_timeout();
  report.status = fault.status;
  report.broke = true;
  report.cause = stalled ? fmt::format("no progress for {:.4g}s", to_seconds(timeout))
                 : fault.source == Fault::Source::completion ? explain_completion(fault)
                                                             : errno_text(fault.code);
  const Meter& meter = team.duty->meter;
  report.lasted.reset();
  if (meter.total(lane).bytes > 0 ||
      (protocol_.two_way && meter.total(team.book.size() + lane).bytes > 0))
    report.lasted = fault.at - team.duty->started_at - (stalled ? timeout : 0);
}

void LaneEngine::add_counts(EndReport& report, std::size_t team, Lane lane) const {
  const Duty& duty = *teams_[team].duty;
  for (int way = 0; way < (protocol_.two_way ? 2 : 1); ++way) {
    const Lane entry = way * duty.lanes.size() + lane;
    const Counts inside = duty.meter.in_window(entry);
    report.in_window = report.in_window.value_or(Counts{}) += inside;
    if (protocol_.only_reads || way == 1) report.reverse_bytes += inside.bytes;
    report.total_bytes = report.total_bytes.value_or(0) + duty.meter.total(entry).bytes;
    report.total_ops += duty.meter.total(entry).ops;
    report.last_moved = std::max(report.last_moved, duty.meter.last_moved(entry));
  }
  const bool may_rest = protocol_.paced || protocol_.scatters || protocol_.two_way ||
                        settings().burst_on > 0 || setup_.window.iterations;
  auto& stall_us = report.symptoms.longest_stall_us;
  if (!may_rest)
    stall_us = std::max(stall_us.value_or(0), to_microseconds(duty.meter.longest_gap(lane)));
  report.started = std::min(report.started, duty.started_at - duty.timeline.opens);
  report.largest_completion = std::max(report.largest_completion, largest_completion(team, lane));
  report.rounding += largest_completion(team, lane);
}

void LaneEngine::add_notes(EndReport& report, const Team& team, Lane lane) const {
  const LaneNotes& notes = team.ledger->lanes[lane];
  if (setup_.window.iterations && notes.finished)
    report.finished =
        std::max(report.finished, std::optional(*notes.finished - team.duty->timeline.opens));
  if (notes.last_answer)
    report.last_answer =
        std::max(report.last_answer, std::optional(*notes.last_answer - team.duty->timeline.opens));
  report.due_ops += notes.due_ops;
  report.posted_ops += notes.posted_ops;
  if (!team.ledger->sequences.empty()) {
    add_to(report.symptoms.reordered_ops, team.ledger->sequences[lane].reordered());
    add_to(report.symptoms.duplicate_ops, team.ledger->sequences[lane].duplicates());
  }

  const bool pongs = protocol_.pingpong && team.brief->lanes[lane].initiator;
  if (!pongs) report.checked_bytes += notes.inspection.checked_bytes;
  report.corrupt_ops += notes.inspection.corrupt_ops;
  if (notes.inspection.corrupt_ops == 0 || report.status == FlowStatus::corrupt) return;
  report.status = FlowStatus::corrupt;
  report.broke = false;
  report.cause = (setup_.qps > 1 ? fmt::format("stream {}, ", team.members[lane].stream) : "") +
                 (pongs ? "the reply to " : "") + notes.inspection.describe();
}

std::vector<EndReport> LaneEngine::reports(Grain grain) const {
  const std::size_t per_end = grain == Grain::flow ? 1 : setup_.qps;
  std::vector<EndReport> reports(setup_.ends.size() * per_end,
                                 {.started = INT64_MAX, .last_moved = -setup_.window.warmup});
  for (std::size_t index = 0; index < worker_count(); ++index) {
    const Team& team = teams_[index];
    for (Lane lane = 0; lane < team.book.size(); ++lane) {
      const auto end = team.members[lane].end;
      if (!is_connected(end)) continue;
      EndReport& report = reports[report_of(team.members[lane], grain)];
      if (counts(end)) add_counts(report, index, lane);
      if (team.ledger) add_notes(report, team, lane);
      if (is_worse(team.book.fault(lane).status, report.status)) add_fault(report, team, lane);
    }
  }
  for (std::size_t index = 0; index < reports.size(); ++index) {
    EndReport& report = reports[index];
    const auto end = index / per_end;
    report.decides = decides(end);
    if (!is_connected(end)) {
      report.status = FlowStatus::connect_failed;
      report.cause = connect_errors_[end];
    }
    if (grain == Grain::lane) {
      const Team::Member member{end, static_cast<std::int64_t>(index % per_end)};
      if (setup_.ends[end].initiator) report.key = key_of(member);
      if (!is_connected(end) && connected_alone(member)) report.status = FlowStatus::unconfirmed;
      continue;
    }
    report.symptoms.worst_gbps = series_.worst_gbps(end);
    if (report.status != FlowStatus::ok && !report.broke)
      report.cause += " (" + describe_path(end) + ")";
    if (report.broke || (setup_.ends[end].initiator && (protocol_.lossy || protocol_.validate)))
      report.path = describe_path(end);
  }
  return reports;
}

Details LaneEngine::details() const { return details_of(teams_, protocol_, setup_); }

std::vector<Stint> LaneEngine::stints() const {
  std::vector<Stint> stints;
  for (const Team& team : teams_) {
    if (!team.duty) continue;
    const Duty& duty = *team.duty;
    stints.push_back({team.sends(), duty.started_at, duty.stopped_at, duty.paused,
                      duty.effort.cpu_share(),
                      protocol_.tracks_effort() ? duty.effort.busy_share() : std::nullopt});
  }
  return stints;
}

StringMap LaneEngine::effective() const {
  StringMap values;
  for (const Role role : {Role::sender, Role::receiver, Role::both}) {
    const auto count = std::count_if(teams_.begin(), teams_.end(),
                                     [&](const Team& team) { return team.role == role; });
    if (count > 0)
      values[role == Role::receiver ? "receiving_threads" : "threads"] = std::to_string(count);
  }
  if (!teams_.empty()) values["qps"] = std::to_string(setup_.qps);
  if (!protocol_.plain) values["loop"] = "per_operation";
  if (stall_timeout() != setup_.window.flow_timeout)
    values["flow_timeout"] = fmt::format("{:.1f}", to_seconds(stall_timeout()));
  return values;
}

}  // namespace fabricmark
