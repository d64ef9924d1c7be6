#include "verdict/soak.hpp"

#include <algorithm>
#include <utility>

#include "base/ranges.hpp"
#include "base/units.hpp"
#include "blame/part.hpp"

namespace fabricmark {
namespace {

Finding failure_of(PartKind part, FindingKind kind) {
  return {.kind = kind, .direction = Direction::both, .severity = Verdict::fail, .part = part};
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
    Finding& finding = findings.emplace_back(failure_of(part, FindingKind::absent));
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

void Soak::note_failure(const Finding& finding, const CaseTally& alone, Changes& changes) {
  const WindowRecord& window = alone.windows().front();
  History& history = parts_.try_emplace(key_of(finding), History{finding}).first->second;
  if (finding.accuses() && !history.first.accuses()) history.first = finding;
  OutageRecord& outage = history.latest.row;
  Recurrence& recurrence = history.recurrence;
  if (recurrence.is_out && outage.last_window == window.window) return;
  if (!std::exchange(recurrence.is_out, true)) {
    history.latest = {{.case_id = window.case_id,
                       .part = finding.part,
                       .host = finding.host,
                       .device = finding.device,
                       .first_window = window.window,
                       .began_unix_ns = window.opened_unix_ns},
                      finding};
    if (++recurrence.outages == 1) recurrence.first_began = window.opened_unix_ns;
    changes.begun.push_back(history.latest);
  }
  ++recurrence.windows;
  outage.last_window = window.window;
  outage.ended_unix_ns = alone.closed();
}

/// Full load hides a slow or lossy NIC, and retests avoid one that is known. So its outage goes on
/// through a window that clears other NICs and not this one.
bool Soak::may_persist(const Finding& finding, const std::vector<ClearanceRecord>& records) const {
  if ((finding.part != PartKind::nic && finding.part != PartKind::host) ||
      (finding.kind != FindingKind::slow && finding.kind != FindingKind::lossy))
    return false;
  Clearances met;
  met.add(records);
  for (const Direction direction : {Direction::tx, Direction::rx}) {
    if (finding.direction != direction && finding.direction != Direction::both) continue;
    std::set<std::string> cleared;
    for (const Endpoint& each : endpoints_) {
      if (met.of({each.rank, direction}) != Reference::none) cleared.insert(each.name());
    }
    const auto is_left_out = [&](const Endpoint& each) {
      return each.host == finding.host && !cleared.contains(each.name()) &&
             (finding.part == PartKind::host || each.device == finding.device);
    };
    if (!cleared.empty() && std::ranges::any_of(endpoints_, is_left_out)) return true;
  }
  return false;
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
  if (verdict.verdict == Verdict::fail && std::ranges::none_of(findings, fails))
    findings.emplace_back(failure_of(PartKind::cluster, FindingKind::failed)).evidence =
        verdict.reason;
  Strings departed;
  for (Finding& finding : find_departed(alone)) {
    departed.push_back(part_name(finding));
    findings.push_back(std::move(finding));
    verdict.verdict = Verdict::fail;
  }

  Changes changes{{{window.case_id, window.window, verdict.verdict, verdict.reason},
                   ++windows_,
                   window.opened_unix_ns,
                   departed}};
  for (const Finding& finding : findings) {
    if (fails(finding)) {
      note_failure(finding, alone, changes);
    } else {
      Warning& warning =
          warnings_.try_emplace({finding.kind, key_of(finding)}, Warning{finding}).first->second;
      if (std::exchange(warning.last_window, window.window) != window.window) ++warning.windows;
    }
  }
  for (auto& [key, history] : parts_) {
    if (!history.recurrence.is_out || history.latest.row.last_window == window.window) continue;
    if (may_persist(history.latest.cause, judgement.clearances)) continue;
    history.recurrence.is_out = false;
    history.latest.row.recovered = true;
    changes.ended.push_back(history.latest);
  }
  note_misses(judgement.criteria);
  clearances_.add(judgement.clearances);
  links_.add(judgement.links);
  retests_.insert(retests_.end(), judgement.retests.begin(), judgement.retests.end());
  ++counts_[verdict.verdict];
  if (windows_ == 1 || is_worse(verdict.verdict, worst_.verdict.verdict)) {
    worst_ = std::move(judgement);
    worst_window_ = changes.window;
  }
  return changes;
}

std::vector<Outage> Soak::open_outages() const {
  std::vector<Outage> open;
  for (const auto& [key, history] : parts_) {
    if (history.recurrence.is_out) open.push_back(history.latest);
  }
  return open;
}

SoakSummary Soak::conclude() const {
  SoakSummary summary{worst_, {}, worst_window_, windows_, counts_.at(worst_.verdict.verdict)};
  Judgement& whole = summary.judgement;
  std::erase_if(whole.criteria, [&](const CriterionRecord& each) {
    return misses_.contains({each.workload, each.rule});
  });
  for (const auto& [key, criterion] : misses_) whole.criteria.push_back(criterion);
  for (const auto& [key, history] : parts_) {
    Finding& finding = whole.findings.emplace_back(history.first);
    summary.recurrences.emplace_back(history.recurrence).first_kind = finding.kind;
    finding.case_id = history.latest.row.case_id;
    finding.found_utc = format_utc(history.latest.row.ended_unix_ns);
    const bool is_constant =
        history.recurrence.windows == windows_ && finding.kind != FindingKind::absent;
    if (!is_constant && !finding.is_about_an_unmeasured_nic()) finding.kind = FindingKind::outage;
  }
  for (const auto& [key, warning] : warnings_) {
    whole.findings.push_back(warning.first);
    summary.recurrences.push_back({.windows = warning.windows, .first_kind = warning.first.kind});
  }
  number_findings(whole);
  whole.clearances = clearances_.records(whole.verdict.case_id);
  whole.links = links_.records();
  // A link that any window has cast doubt on is not cleared by another.
  for (LinkVerdict& link : whole.links) {
    const auto names_it = [&](const Finding& each) {
      return each.part == PartKind::link &&
             std::tie(each.switch_name, each.port, each.peer_switch, each.peer_port) ==
                 std::tie(link.switch_name, link.port, link.peer_switch, link.peer_port);
    };
    if (link.standing == HostStanding::good && std::ranges::any_of(whole.findings, names_it))
      link.standing = HostStanding::untested;
  }
  whole.retests = retests_;
  return summary;
}

}  // namespace fabricmark
