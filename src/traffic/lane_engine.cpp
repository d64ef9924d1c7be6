#include "traffic/lane_engine.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/units.hpp"

namespace fabricmark {

LaneEngine::LaneEngine(EngineSetup setup, Rules rules)
    : setup_(std::move(setup)), rules_(rules), connect_errors_(setup_.ends.size()) {
  for (const Role role : {Role::sender, Role::receiver, Role::passive}) deal_lanes(role);
}

void LaneEngine::deal_lanes(Role role) {
  const auto hands = static_cast<std::size_t>(role == Role::passive ? 1 : settings().threads);
  std::vector<std::vector<Team::Member>> dealt;
  std::size_t turn = 0;
  for (std::size_t end = 0; end < setup_.ends.size(); ++end) {
    if (role_of(setup_.ends[end]) != role) continue;
    for (std::int64_t stream = 0; stream < setup_.qps; ++stream, ++turn) {
      if (turn < hands) dealt.emplace_back();
      dealt[turn % hands].push_back({end, stream});
    }
  }
  for (auto& members : dealt) teams_.emplace_back(role, std::move(members));
}

void LaneEngine::fail_to_connect(std::size_t end, const std::string& cause) {
  if (is_connected(end)) connect_errors_[end] = cause;
}

std::size_t LaneEngine::worker_count() const {
  return std::count_if(teams_.begin(), teams_.end(),
                       [](const Team& team) { return team.role != Role::passive; });
}

/// A column for each flow, or one for all. A flow's lanes are neighbours.
std::vector<std::uint32_t> LaneEngine::columns_of(const Team& team) const {
  std::vector<std::uint32_t> columns(team.members.size());
  for (std::size_t lane = 1; setup_.flow_series && lane < columns.size(); ++lane) {
    columns[lane] =
        columns[lane - 1] + (team.members[lane].end != team.members[lane - 1].end ? 1 : 0);
  }
  return columns;
}

void LaneEngine::start(const Timeline& timeline, std::span<const WorkerPlace> places) {
  for (std::size_t index = 0; index < worker_count(); ++index) {
    Team& team = teams_[index];
    for (Lane lane = 0; lane < team.book.size(); ++lane) {
      if (!is_connected(team.members[lane].end)) team.book.close(lane);
    }
    team.duty =
        std::make_unique<Duty>(timeline, team.book, columns_of(team), 2 * setup_.rank_timeout);
    team.duty->flow_timeout = stall_timeout();
    team.duty->yields = places[index].yields;
    team.worker = std::make_unique<Worker>(
        *team.duty, places[index].cores, [this, index, &duty = *team.duty] { work(index, duty); });
  }
}

void LaneEngine::collect(Harvest& harvest) {
  for (Team& team : teams_) {
    if (!team.worker) continue;
    team.worker->check(setup_.rank_timeout);
    if (team.duty->meter.overflowed()) {
      throw RunError(
          "samples came faster than they could be saved; raise interval or rank_timeout");
    }
  }
  collect_samples(Role::sender, sender_frames_taken_, harvest.samples);
  collect_samples(Role::receiver, receiver_frames_taken_, harvest.samples);
}

void LaneEngine::collect_samples(Role role, std::int64_t& taken, std::vector<Sample>& samples) {
  std::vector<Team*> crew;
  for (Team& team : teams_) {
    if (team.role == role && team.duty) crew.push_back(&team);
  }
  if (crew.empty()) return;
  std::int64_t ready = crew[0]->duty->meter.frames_ready();
  for (const Team* team : crew) ready = std::min(ready, team->duty->meter.frames_ready());

  const bool knows_arrival = role == Role::receiver || rules_.decider == role;
  const bool transmits = setup_.ends[crew[0]->members[0].end].transmits(settings().op);
  const Intervals& intervals = crew[0]->duty->timeline.intervals;
  for (; knows_arrival && taken < ready; ++taken) {
    std::map<std::optional<Rank>, Counts> by_peer;
    for (const Team* team : crew) {
      const auto frame = team->duty->meter.frame(taken);
      const auto columns = columns_of(*team);
      bool any_connected = false;
      for (std::size_t lane = 0; lane < columns.size(); ++lane) {
        const auto end = team->members[lane].end;
        if (!is_connected(end)) continue;
        any_connected = true;
        if (setup_.flow_series && (lane == 0 || columns[lane] != columns[lane - 1])) {
          by_peer[setup_.ends[end].peer] += frame[columns[lane]];
        }
      }
      for (const Counts& counts : frame) {
        if (any_connected) by_peer[std::nullopt] += counts;
      }
    }
    for (const auto& [peer, counts] : by_peer) {
      samples.push_back({.rank = setup_.rank,
                         .direction = transmits ? Direction::tx : Direction::rx,
                         .peer = peer,
                         .phase = intervals.phase(taken),
                         .start_seconds = to_seconds(intervals.begin(taken)),
                         .seconds = to_seconds(intervals.begin(taken + 1) - intervals.begin(taken)),
                         .bytes = counts.bytes,
                         .ops = counts.ops});
    }
  }
  for (Team* team : crew) team->duty->meter.release_frames(ready);
}

bool LaneEngine::drained() const {
  return std::all_of(teams_.begin(), teams_.end(), [](const Team& team) {
    return team.role != Role::sender || team.worker->finished();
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

std::string LaneEngine::explain(const Team& team, Lane lane) const {
  const Fault& fault = team.book.fault(lane);
  const bool stalled = fault.status == FlowStatus::stalled;
  const Nanos timeout = stall_timeout();
  const auto what = stalled ? fmt::format("no progress for {:.4g}s", to_seconds(timeout))
                    : fault.source == Fault::Source::completion ? explain_completion(fault)
                                                                : errno_text(fault.code);
  if (team.duty->meter.total(lane).bytes == 0) return what + "; it never worked";
  const Nanos lasted = fault.at - team.duty->started_at - (stalled ? timeout : 0);
  return fmt::format("{}; it died after about {:.1f} s", what, to_seconds(lasted));
}

std::vector<EndReport> LaneEngine::reports() const {
  std::vector<EndReport> reports(setup_.ends.size());
  for (std::size_t index = 0; index < worker_count(); ++index) {
    const Team& team = teams_[index];
    for (Lane lane = 0; lane < team.book.size(); ++lane) {
      const auto end = team.members[lane].end;
      if (!is_connected(end)) continue;
      EndReport& report = reports[end];
      report.decides = team.role == rules_.decider;
      report.in_window = report.in_window.value_or(Counts{}) += team.duty->meter.in_window(lane);
      report.total_bytes = report.total_bytes.value_or(0) + team.duty->meter.total(lane).bytes;
      report.largest_completion =
          std::max(report.largest_completion, largest_completion(index, lane));
      report.rounding += largest_completion(index, lane);
      if (team.book.fault(lane).status > report.status) {
        report.status = team.book.fault(lane).status;
        report.cause = explain(team, lane);
      }
    }
  }
  for (std::size_t end = 0; end < reports.size(); ++end) {
    EndReport& report = reports[end];
    if (!is_connected(end)) {
      report.status = FlowStatus::connect_failed;
      report.cause = connect_errors_[end];
    }
    if (report.status != FlowStatus::ok) report.cause += " (" + describe_path(end) + ")";
  }
  return reports;
}

std::vector<Stint> LaneEngine::stints() const {
  std::vector<Stint> stints;
  for (const Team& team : teams_) {
    if (!team.duty) continue;
    const Duty& duty = *team.duty;
    stints.push_back({team.role == Role::sender, duty.started_at, duty.stopped_at, duty.paused});
  }
  return stints;
}

StringMap LaneEngine::effective() const {
  StringMap values;
  for (const Role role : {Role::sender, Role::receiver}) {
    const auto count = std::count_if(teams_.begin(), teams_.end(),
                                     [&](const Team& team) { return team.role == role; });
    if (count > 0)
      values[role == Role::sender ? "threads" : "receiving_threads"] = std::to_string(count);
  }
  if (!teams_.empty()) values["qps"] = std::to_string(setup_.qps);
  if (stall_timeout() != setup_.window.flow_timeout)
    values["flow_timeout"] = fmt::format("{:.1f}", to_seconds(stall_timeout()));
  return values;
}

}  // namespace fabricmark
