#include "verdict/soak.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/ranges.hpp"
#include "base/units.hpp"

namespace fabricmark {
namespace {

Finding failure_of(PartKind part, FindingKind kind, const std::string& evidence,
                   const std::string& next_step) {
  Finding finding;
  finding.kind = kind;
  finding.part = part;
  finding.direction = Direction::both;
  finding.evidence = evidence;
  finding.next_step = next_step;
  finding.severity = Verdict::fail;
  return finding;
}

bool fails(const Finding& finding) { return finding.severity == Verdict::fail; }

}  // namespace

Soak::PartKey Soak::key_of(const Finding& finding) {
  if (finding.is_about_an_unmeasured_nic())
    return {finding.part, finding.host, finding.device, std::string(name_of(finding.kind))};
  const auto rest =
      finding.part == PartKind::nic || finding.part == PartKind::host
          ? ""
          : join({finding.peer_host, finding.peer_device, finding.switch_name, finding.peer_switch,
                  finding.peer_port, std::to_string(finding.rail.value_or(-1))});
  return {finding.part, finding.host, finding.device, rest};
}

std::vector<Finding> Soak::find_departed(const CaseTally& alone) {
  std::map<std::string, std::set<std::string>> present;
  for (const auto& [rank, placement] : alone.evidence().placements) {
    const Endpoint& endpoint = endpoints_.at(rank);
    present[endpoint.host].insert(endpoint.device);
    members_[endpoint.host].insert(endpoint.device);
  }
  std::vector<Finding> findings;
  const auto add = [&](PartKind part, const std::string& host, const std::string& device) {
    Finding& finding = findings.emplace_back(
        failure_of(part, FindingKind::absent, "it had no rank when the soak was resumed",
                   "look in that host's log for what happened just before"));
    finding.host = host;
    finding.device = device;
    // The findings about the run say whether the host is dead.
    if (part == PartKind::host) finding.proof = Proof::none;
  };
  for (const auto& [host, devices] : members_) {
    const auto there = present.find(host);
    if (there == present.end()) {
      add(PartKind::host, host, "");
      continue;
    }
    for (const auto& device : devices) {
      if (!there->second.contains(device)) add(PartKind::nic, host, device);
    }
  }
  return findings;
}

void Soak::note_failure(const Finding& finding, const WindowRecord& window, Changes& changes) {
  History& history = parts_.try_emplace(key_of(finding), History{finding}).first->second;
  if (finding.accuses() && !history.first.accuses()) history.first = finding;
  OutageRecord& outage = history.latest;
  if (history.is_out && outage.last_window == window.window) return;
  if (!std::exchange(history.is_out, true)) {
    outage = {.case_id = window.case_id,
              .part = finding.part,
              .host = finding.host,
              .device = finding.device,
              .first_window = window.window,
              .began_unix_ns = window.opened_unix_ns,
              .cause = fmt::format("{}: {}", name_of(finding.kind), finding.evidence)};
    if (++history.outages == 1) history.first_began = window.opened_unix_ns;
    changes.begun.push_back(outage);
  }
  ++history.windows;
  outage.last_window = window.window;
  outage.ended_unix_ns = window.opened_unix_ns + static_cast<Nanos>(window.seconds * second);
}

void Soak::note_misses(const std::vector<CriterionRecord>& criteria) {
  for (const CriterionRecord& criterion : criteria) {
    if (criterion.outcome != Verdict::fail) continue;
    const auto [entry, is_first] =
        misses_.try_emplace({criterion.workload, criterion.rule}, criterion);
    std::string& ranks = entry->second.ranks;
    if (is_first || criterion.ranks.empty()) continue;
    ranks = fold_numbers(expand_numbers(criterion.ranks + (ranks.empty() ? "" : "," + ranks)));
  }
}

Soak::Changes Soak::add(const CaseTally& alone, Judgement judgement) {
  const WindowRecord& window = alone.windows().front();
  CaseVerdict& verdict = judgement.verdict;
  auto findings = std::exchange(judgement.findings, {});
  if (verdict.verdict == Verdict::fail && std::ranges::none_of(findings, fails)) {
    findings.push_back(failure_of(PartKind::cluster, FindingKind::failed, verdict.reason,
                                  "see the flows of those windows, with `show --csv flows`"));
  }
  Strings departed;
  for (Finding& finding : find_departed(alone)) {
    departed.push_back(finding.host + (finding.device.empty() ? "" : ":" + finding.device));
    findings.push_back(std::move(finding));
  }
  if (!departed.empty()) {
    verdict.verdict = Verdict::fail;
    verdict.reason =
        "without " + fold_names(departed) + (verdict.reason.empty() ? "" : "; ") + verdict.reason;
  }

  Changes changes{.verdict = {window.case_id, window.window, verdict.verdict, verdict.reason}};
  for (const Finding& finding : findings) {
    if (fails(finding)) {
      note_failure(finding, window, changes);
    } else {
      warnings_.try_emplace({finding.kind, key_of(finding)}, Warning{finding})
          .first->second.windows.insert(window.window);
    }
  }
  for (auto& [key, history] : parts_) {
    if (!history.is_out || history.latest.last_window == window.window) continue;
    history.is_out = false;
    history.latest.recovered = true;
    changes.ended.push_back(history.latest);
  }
  note_misses(judgement.criteria);
  clearances_.add(judgement.clearances);
  links_.add(judgement.links);
  retests_.insert(retests_.end(), judgement.retests.begin(), judgement.retests.end());
  ++counts_[verdict.verdict];
  if (++windows_ == 1 || verdict.verdict > worst_.verdict.verdict) {
    worst_ = std::move(judgement);
    worst_opened_ = window.opened_unix_ns;
  }
  return changes;
}

std::vector<OutageRecord> Soak::open_outages() const {
  std::vector<OutageRecord> open;
  for (const auto& [key, history] : parts_) {
    if (history.is_out) open.push_back(history.latest);
  }
  return open;
}

Judgement Soak::conclude() const {
  Judgement whole = worst_;
  if (const Verdict worst = whole.verdict.verdict; worst != Verdict::pass) {
    whole.verdict.reason =
        fmt::format("{} of {} {}, the first at {}: {}", counts_.at(worst),
                    counted(windows_, "window"), worst == Verdict::fail ? "failed" : "warned",
                    format_utc(worst_opened_), whole.verdict.reason);
  }
  std::erase_if(whole.criteria, [&](const CriterionRecord& each) {
    return misses_.contains({each.workload, each.rule});
  });
  for (const auto& [key, criterion] : misses_) whole.criteria.push_back(criterion);
  for (const auto& [key, history] : parts_) {
    Finding& finding = whole.findings.emplace_back(history.first);
    finding.case_id = history.latest.case_id;
    finding.found_utc = format_utc(history.latest.ended_unix_ns);
    if (history.windows == windows_ && finding.kind != FindingKind::absent) {
      finding.evidence = fmt::format("in {} of {}; at first {}", windows_,
                                     counted(windows_, "window"), finding.evidence);
      continue;
    }
    if (!finding.is_about_an_unmeasured_nic()) finding.kind = FindingKind::outage;
    finding.evidence =
        fmt::format("{} over {} of {}, between {} and {}; {}. At first {}: {}",
                    counted(history.outages, "outage"), history.windows,
                    counted(windows_, "window"), format_utc(history.first_began), finding.found_utc,
                    history.is_out ? "it did not recover"
                    : finding.peer_switch.empty() && finding.switch_name.empty()
                        ? "it recovered"
                        : "the keys of later windows did not meet it",
                    name_of(history.first.kind), history.first.evidence);
  }
  for (const auto& [key, warning] : warnings_) {
    whole.findings.emplace_back(warning.first).evidence =
        fmt::format("in {} of {}; at first {}", warning.windows.size(), counted(windows_, "window"),
                    warning.first.evidence);
  }
  number_findings(whole);
  whole.clearances = clearances_.records(whole.verdict.case_id);
  whole.links = links_.records();
  whole.retests = retests_;
  return whole;
}

std::string describe_changes(const Soak::Changes& changes) {
  const auto parts_in = [](const std::vector<OutageRecord>& outages) {
    Strings names;
    for (const OutageRecord& each : outages) {
      names.push_back(each.host.empty()
                          ? "the " + std::string(name_of(each.part))
                          : each.host + (each.device.empty() ? "" : ":" + each.device));
    }
    return fold_names(names);
  };
  std::string lines;
  if (!changes.ended.empty())
    lines +=
        fmt::format("window {}: {} recovered\n", changes.verdict.window, parts_in(changes.ended));
  if (!changes.begun.empty()) {
    lines += fmt::format("window {}, {}: outage of {}: {}\n", changes.verdict.window,
                         format_utc(changes.begun[0].began_unix_ns), parts_in(changes.begun),
                         changes.verdict.reason);
  }
  return lines;
}

}  // namespace fabricmark
