#include "verdict/examiner.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "model/case.hpp"
#include "verdict/blame/indictment.hpp"
#include "verdict/blame/isolation.hpp"
#include "verdict/criteria.hpp"
#include "verdict/expectations.hpp"

namespace fabricmark {
namespace {

SecondLook look_again(const Investigation& investigation, const Culprits& culprits) {
  SecondLook look{.unsettled = culprits.unsettled};
  for (const Culprit& culprit : culprits.named) {
    if (culprit.finality != Finality::confirmed) continue;
    for (const Attempt* attempt : culprit.attempts) look.blamed.emplace(attempt->from, attempt->to);
  }
  for (const auto& [probe, attempt] : investigation.casebook().retests()) {
    if (probe.is_tiny() || std::isnan(attempt.figure)) continue;
    double& best = look.alone.try_emplace({attempt.from, attempt.to}, attempt.figure).first->second;
    best = investigation.gauge().times_latency() ? std::min(best, attempt.figure)
                                                 : std::max(best, attempt.figure);
  }
  return look;
}

void append(std::vector<Finding>& findings, std::vector<Finding> more) {
  std::ranges::move(more, std::back_inserter(findings));
}

bool took_part(const WorkloadTally& workload, Rank rank) {
  return workload.tx[rank].has_flow || workload.rx[rank].has_flow;
}

void conclude(Judgement& judgement) {
  CaseVerdict& verdict = judgement.verdict;
  Strings missed;
  for (const CriterionRecord& criterion : judgement.criteria) {
    if (criterion.outcome != Verdict::fail && criterion.outcome != Verdict::warn) continue;
    verdict.verdict = std::max(verdict.verdict, criterion.outcome);
    if (std::ranges::count(missed, criterion.name) == 0) missed.push_back(criterion.name);
  }
  for (const Finding& finding : judgement.findings)
    verdict.verdict = std::max(verdict.verdict, finding.severity);
  Strings reasons{verdict.reason, missed.empty() ? "" : "it missed " + join(missed)};
  std::erase(reasons, "");
  if (reasons.empty() && !judgement.findings.empty())
    reasons.push_back(counted(std::ssize(judgement.findings), "finding"));
  verdict.reason = join(reasons, "; ");
}

}  // namespace

void Examiner::remember(const CaseTally& tally, const Case& asked) {
  for (const WorkloadTally& workload : tally.workloads()) {
    const WorkloadSettings& settings = asked.workloads.at(workload.record.workload).settings;
    if (settings.victim && !tally.record().baseline)
      alone_[{tally.record().case_id, workload.record.name}] =
          victim_figures(workload, settings.lockstep);
  }
}

std::vector<ImpactRecord> Examiner::impacts(const CaseTally& tally, const Case& asked) const {
  std::vector<ImpactRecord> rows;
  const auto baseline = tally.record().baseline;
  for (const WorkloadTally& workload : tally.workloads()) {
    const WorkloadSettings& settings = asked.workloads.at(workload.record.workload).settings;
    if (!baseline || !settings.victim) continue;
    const auto alone = alone_.find({*baseline, workload.record.name});
    std::ranges::move(
        impacts_on(workload.record, alone != alone_.end() ? alone->second : VictimFigures(),
                   victim_figures(workload, settings.lockstep)),
        std::back_inserter(rows));
  }
  return rows;
}

/// Both ends agree on the smaller MTU, so such a port works, and costs too little to show as slow.
std::vector<Finding> Examiner::find_small_mtus(const CaseTally& tally,
                                               const std::vector<Finding>& named) const {
  std::vector<Finding> findings;
  for (const Endpoint& endpoint : header_->endpoints) {
    if (!took_part(tally.workloads()[0], endpoint.rank) || !has_small_mtu(endpoint)) continue;
    const auto is_its = [&](const auto& row) {
      return row.host == endpoint.host && row.device == endpoint.device;
    };
    if (std::ranges::any_of(named, is_its) ||
        std::ranges::any_of(header_->checks, [&](const CheckRecord& check) {
          return check.check == "mtu" && is_its(check);
        }))
      continue;
    findings.push_back({.case_id = tally.record().case_id,
                        .kind = FindingKind::small_mtu,
                        .host = endpoint.host,
                        .device = endpoint.device,
                        .direction = Direction::both,
                        .evidence = "it has " + join(shortfalls_of(endpoint), ", and "),
                        .next_step = "set its interface's MTU to that of its peers"});
  }
  return findings;
}

std::vector<Finding> Examiner::find_untested(const CaseTally& tally,
                                             const WorkloadSettings& settings) const {
  std::vector<Finding> findings;
  if (!settings.from.empty() || !settings.to.empty() || !settings.host_slice.empty())
    return findings;
  // A resumed run also lists the endpoints of its other launches. Format 1 has no placements.
  const auto& launched = tally.evidence().placements;
  for (const Endpoint& endpoint : header_->endpoints) {
    if (took_part(tally.workloads()[0], endpoint.rank) ||
        (!launched.empty() && !launched.contains(endpoint.rank)))
      continue;
    findings.push_back(
        {.case_id = tally.record().case_id,
         .kind = FindingKind::untested,
         .host = endpoint.host,
         .device = endpoint.device,
         .direction = Direction::both,
         .evidence = "it had no flow, and so has no result",
         .next_step = "add a host that has a NIC on its rail, or leave it out of devices",
         .severity = Verdict::fail});
  }
  return findings;
}

/// Gives a finding that names a NIC by no more than its name the rest of its evidence.
void Examiner::complete(Finding& finding, const CaseTally& tally) const {
  if (finding.found_utc.empty())
    finding.found_utc = format_utc(tally.windows().back().opened_unix_ns);
  if (finding.part != PartKind::nic || finding.rail) return;
  const auto endpoint = std::ranges::find_if(header_->endpoints, [&](const Endpoint& each) {
    return each.host == finding.host && each.device == finding.device;
  });
  if (endpoint == header_->endpoints.end()) return;
  dossier_.describe(*endpoint, finding);
  finding.counters = moved_counters(tally.evidence(), {endpoint->rank});
}

Judgement Examiner::judge(const CaseTally& tally, const Case& asked,
                          const Investigation* investigation) const {
  const WorkloadSettings& first = asked.workloads[0].settings;
  const bool only_has_to_work = first.expect == Expect::works && asked.workloads.size() == 1;
  Judgement judgement = judge_case(tally, header_->endpoints, !only_has_to_work);
  auto& findings = judgement.findings;
  std::optional<SecondLook> second_look;
  if (investigation != nullptr) {
    std::erase_if(findings,
                  [](const Finding& each) { return each.kind == FindingKind::unreachable; });
    const Culprits culprits = investigation->culprits();
    append(findings, indict(*investigation, culprits, tally, first, dossier_));
    append(findings, find_small_mtus(tally, findings));
    judgement.retests = investigation->records();
    second_look = look_again(*investigation, culprits);
  }
  if (judgement.verdict.verdict == Verdict::fail) {
    const Fabric fabric(header_->endpoints);
    if (auto apart = Isolation(fabric, tally.workloads()).finding(tally.record().case_id))
      findings.push_back(*apart);
  }
  if (only_has_to_work) append(findings, find_untested(tally, first));
  for (Finding& finding : findings) complete(finding, tally);
  judgement.impacts = impacts(tally, asked);
  judgement.criteria = apply_criteria(tally, asked, *header_, judgement.impacts,
                                      second_look ? &*second_look : nullptr);
  conclude(judgement);
  return judgement;
}

}  // namespace fabricmark
