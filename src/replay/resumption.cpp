#include "replay/resumption.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <iterator>

#include "cluster/head_link.hpp"
#include "model/scenario.hpp"
#include "output/absence_text.hpp"
#include "replay/launch_map.hpp"
#include "replay/lost_hosts.hpp"

namespace fabricmark {
namespace {

/// Describes the first member in which two JSON objects of settings differ.
std::string first_difference(const std::string& then, const std::string& now) {
  const auto at = std::ranges::mismatch(then, now).in1 - then.begin();
  const auto begin = then.find_last_of(",{", at - 1) + 1;
  const auto member = [&](const std::string& text) {
    return text.substr(begin, text.find_first_of(",}", begin) - begin);
  };
  return fmt::format("{}, and now has {}", member(then), member(now));
}

void require_same_scenario(const std::string& path, const RunHeader& then, const RunHeader& now) {
  const auto refuse = [&](const std::string& cause) {
    throw InputError(fmt::format(
        "{}: cannot be resumed, since {}; give the scenario and flags that it was begun with, or "
        "another --output",
        path, cause));
  };
  if (then.format != now.format || then.info.version != now.info.version) {
    throw InputError(
        fmt::format("{}: was written by another version of fabricmark ({}, format {}); resume it "
                    "with that one, or choose another --output",
                    path, then.info.version, then.format));
  }
  if (then.cases.size() != now.cases.size() || then.workloads.size() != now.workloads.size()) {
    refuse(fmt::format(
        "it has {} with {}, and this run has {} with {}", counted(std::ssize(then.cases), "case"),
        counted(std::ssize(then.workloads), "workload"), now.cases.size(), now.workloads.size()));
  }
  for (std::size_t index = 0; index < now.workloads.size(); ++index) {
    const WorkloadRecord& stored = then.workloads[index];
    const WorkloadRecord& wanted = now.workloads[index];
    if (stored.case_id != wanted.case_id) refuse("its workloads are grouped otherwise");
    if (stored.settings == wanted.settings) continue;
    refuse(fmt::format("its case {} had {}", stored.case_id + 1,
                       first_difference(stored.settings, wanted.settings)));
  }
  for (const JobFile& stored : then.job_files) {
    const auto wanted = std::ranges::find(now.job_files, stored.path, &JobFile::path);
    if (wanted != now.job_files.end() && wanted->text != stored.text)
      refuse(stored.path + " has changed");
  }
}

/// Another launch would print the old findings as if they were new. The head's own relaunch may
/// still have to end the run.
void refuse_finished(const std::string& path, ResultReader& file) {
  const auto endings = file.read<RunVerdict>();
  if (is_relaunch() || endings.empty() || endings.back().verdict == Verdict::incomplete) return;
  throw InputError(fmt::format(
      "{0}: its run is finished, so there is nothing to resume; `fabricmark show {0}` prints it, "
      "and `fabricmark retest {0} -o NEW.h5` tests its faulty and uncleared parts again",
      path));
}

bool ran_on_these_ranks(ResultReader& file, std::int32_t window, const ResumeState& state) {
  std::vector<Rank> then;
  RowCursor<TimingRecord>(file).take_while([&](const TimingRecord& row) {
    if (row.window == window) then.push_back(row.rank);
    return true;
  });
  std::vector<Rank> now;
  for (const Endpoint& each : state.launched) now.push_back(state.rows.row_of(each.rank));
  return then == now;
}

/// On other hosts, a case begins again, and so do the cases that it is compared with. A soak goes
/// on, since each of its windows stands alone.
std::int32_t first_to_redo(const Scenario& scenario, const std::set<std::int32_t>& finished) {
  auto first = static_cast<std::int32_t>(scenario.cases.size());
  for (auto id = first - 1; id >= 0; --id) {
    const Case& each = scenario.cases[id];
    if (id < first && finished.contains(id)) continue;
    first = std::min({first, each.is_soak() ? id + 1 : id, each.comparison.value_or(first),
                      each.baseline.value_or(first)});
  }
  return first;
}

void choose_what_to_keep(const Scenario& scenario, ResumeState& state) {
  ResultReader& file = *state.earlier;
  KeptRows& kept = state.kept.emplace(KeptRows{file});
  for (const auto& verdict : file.read<CaseVerdict>()) kept.cases.insert(verdict.case_id);
  const auto windows = file.read<WindowRecord>();
  for (const WindowRecord& window : windows) {
    const Case& each = scenario.cases.at(window.case_id);
    // Going on without it would drop its windows.
    if (each.is_soak() && each.skipped() && !kept.cases.contains(window.case_id)) {
      throw RunError(fmt::format("the soak in {} cannot go on: {}; resume it once that is back",
                                 scenario.run.output, each.skip_reason));
    }
  }
  const bool same_ranks = windows.empty() || ran_on_these_ranks(file, windows.back().window, state);
  const auto redo = same_ranks ? INT32_MAX : first_to_redo(scenario, kept.cases);
  kept.cases.erase(kept.cases.lower_bound(redo), kept.cases.end());

  std::set<std::int32_t> judged;
  for (const auto& verdict : file.read<WindowVerdict>()) judged.insert(verdict.window);
  auto& done = state.run_progress.done;
  for (const WindowRecord& window : windows) {
    const bool is_planned = !window.trial && !window.retest;
    // A case's last window, or any of a soak, that has no verdict was cut short in its retests.
    const Case& its = scenario.cases[window.case_id];
    const bool is_unjudged = is_planned && !kept.cases.contains(window.case_id) &&
                             (done.at(window.case_id) + 1 >= its.windows() ||
                              (its.is_soak() && !judged.contains(window.window)));
    if (window.case_id >= redo || is_unjudged) break;
    done.at(window.case_id) += is_planned ? 1 : 0;
    ++kept.windows;
  }
  // With no window the earlier findings go, and so must the skips that they explain.
  if (kept.windows == 0) kept.cases.clear();
  for (const auto id : kept.cases) done.at(id) = RunProgress::finished;
  state.run_progress.windows = kept.windows;
}

/// Each check keeps its worst outcome.
void join_checks(const std::vector<CheckRecord>& launch, std::vector<CheckRecord>& all) {
  const auto key_of = [](const CheckRecord& each) {
    return Strings{each.host, each.device, each.check};
  };
  const auto says_more = [](Verdict outcome, Verdict other) {
    return outcome != Verdict::skipped && (other == Verdict::skipped || is_worse(outcome, other));
  };
  std::map<Strings, std::size_t> places;
  for (std::size_t place = 0; place < all.size(); ++place)
    places.emplace(key_of(all[place]), place);
  for (const CheckRecord& check : launch) {
    const auto known = places.find(key_of(check));
    if (known == places.end()) {
      all.push_back(check);
    } else if (says_more(check.outcome, all[known->second].outcome)) {
      all[known->second] = check;
    }
  }
}

/// Adds what is new in this launch to the file's header.
void join_headers(const RunHeader& launch, ResumeState& state) {
  RunHeader& header = state.header;
  for (std::size_t id = 0; id < header.cases.size(); ++id) {
    if (state.run_progress.done[id] == 0) header.cases[id] = launch.cases[id];
  }
  std::set<std::pair<std::string, std::string>> known;
  for (const auto& fact : header.environment) known.emplace(fact.host, fact.device);
  for (const auto& fact : launch.environment) {
    if (!known.contains({fact.host, fact.device})) header.environment.push_back(fact);
  }
  join_checks(launch.checks, header.checks);
  FabricMap fabric = launch.fabric;
  fabric.nics = state.rows.renumbered(std::move(fabric.nics));
  if (state.run_progress.windows == 0) {
    header.fabric = {};
    for (const Endpoint& each : launch.endpoints) {
      Endpoint& stored = header.endpoints[state.rows.row_of(each.rank)];
      stored.switch_name = each.switch_name;
      stored.switch_port = each.switch_port;
    }
  }
  join_launch_map(std::move(fabric), header.fabric);
  for (const Note& note : launch.notes) {
    if (std::ranges::count(header.notes, note.text, &Note::text) == 0) header.notes.push_back(note);
  }
  LaunchRecord& record = header.launches.emplace_back(launch.launches.at(0));
  record.first_window = state.run_progress.windows;
  header.notes.push_back(
      {fmt::format("resumed at {} on {}, after {} and {}", record.started_utc, record.hosts,
                   counted(std::ssize(state.kept->cases), "finished case"),
                   counted(record.first_window, "window"))});
}

/// A soak that was killed, or lost a rank, has not simply passed, even if every host came back. Nor
/// has a run that the head launched again without knowing of a lost host.
void note_break(const Scenario& scenario, bool lost_a_host, ResumeState& state) {
  const auto& done = state.run_progress.done;
  const auto current =
      std::ranges::find_if(done, [](auto each) { return each != RunProgress::finished; });
  if (current == done.end()) return;
  const bool is_soak = scenario.cases[current - done.begin()].is_soak();
  if (!is_soak && (lost_a_host || !is_relaunch())) return;
  const auto endings = state.earlier->read<RunVerdict>();
  if (!endings.empty() && endings.back().stopped) return;
  Finding& finding = state.findings.emplace_back();
  finding.kind = FindingKind::outage;
  finding.part = PartKind::cluster;
  finding.direction = Direction::both;
  finding.found_utc = state.header.launches.back().started_utc;
  describe_break(finding, {is_soak, is_soak ? *current : state.run_progress.windows, lost_a_host,
                           endings.empty() ? std::nullopt : std::optional(endings.back())});
}

/// What was wrong in an earlier launch still bears on the windows that it measured. A lost host
/// stays even if none of them does.
void join_findings(const std::vector<Finding>& earlier, ResumeState& state) {
  const auto key_of = [](const Finding& each) {
    return std::tuple(each.kind, each.host, each.device, each.gpu, each.switch_name, each.port,
                      each.peer_switch, each.peer_port, each.severity, each.proof);
  };
  std::set<decltype(key_of({}))> current;
  for (const Finding& finding : state.findings) current.insert(key_of(finding));
  for (const Finding& finding : earlier) {
    if (info_of(finding.kind).group == FindingGroup::link_health) continue;
    const bool stays = state.run_progress.windows > 0 || finding.kind == FindingKind::lost_host;
    if (stays && !finding.case_id && !current.contains(key_of(finding)))
      state.findings.push_back(finding);
  }
}

}  // namespace

ResumeState find_resume_state(const Scenario& scenario, const RunHeader& header,
                              std::vector<Finding> findings) {
  ResumeState state{header,
                    std::move(findings),
                    header.endpoints,
                    {0, std::vector<std::int32_t>(scenario.cases.size())}};
  const auto& path = scenario.run.output;
  const auto& now = header.info.started_utc;
  if (!scenario.run.resume || access(path.c_str(), F_OK) != 0) {
    if (is_relaunch()) {
      throw RunError(fmt::format(
          "the run cannot go on, since {} does not see {}; its windows are on the host that had "
          "rank 0, so --resume it there, and give later runs an --output that the hosts share",
          header.endpoints.at(0).host, path));
    }
    if (scenario.run.resume)
      state.header.notes.push_back({path + " was not there to resume, so the run begins"});
    std::ranges::move(find_lost(announced_losses(), now), std::back_inserter(state.findings));
    return state;
  }
  state.earlier = std::make_unique<ResultReader>(path);
  state.header = state.earlier->header();
  refuse_finished(path, *state.earlier);
  require_same_scenario(path, state.header, header);
  state.rows = EndpointRowMap(state.launched, state.header.endpoints);
  choose_what_to_keep(scenario, state);
  auto earlier = state.earlier->read<Finding>();
  const auto lost =
      settle_break(earlier, state.header.launches.back(), announced_losses(), state.findings, now);
  join_headers(header, state);
  join_findings(earlier, state);
  std::ranges::copy(lost, std::back_inserter(state.findings));
  note_break(scenario, !lost.empty(), state);
  state.kept->findings = state.findings;
  return state;
}

}  // namespace fabricmark
