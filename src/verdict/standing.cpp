#include "verdict/standing.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/ranges.hpp"
#include "model/scenario.hpp"
#include "verdict/part_names.hpp"

namespace fabricmark {
namespace {

/// Whether a finding that names no host leaves this endpoint in doubt. A link says nothing against
/// the hosts beside it.
bool reaches(const Finding& finding, const Endpoint& endpoint) {
  switch (finding.part) {
    case PartKind::rail: return endpoint.rail == finding.rail;
    case PartKind::whole_switch: return endpoint.switch_name == finding.switch_name;
    case PartKind::cluster:
      if (finding.kind == FindingKind::unsettled || finding.kind == FindingKind::congested)
        return false;
      return finding.severity == Verdict::fail || finding.kind <= FindingKind::unreachable;
    default: return false;
  }
}

std::string reason_of_run(const std::vector<CaseVerdict>& verdicts, const std::vector<Case>& cases,
                          const std::vector<Finding>& findings) {
  Strings reasons;
  const auto of_cases = [&](Verdict verdict, std::string_view word) {
    const auto count = std::ranges::count(verdicts, verdict, &CaseVerdict::verdict);
    if (count > 0)
      reasons.push_back(
          fmt::format("{} of {} {}", count, counted(std::ssize(verdicts), "case"), word));
  };
  of_cases(Verdict::fail, "failed");
  of_cases(Verdict::warn, "warned");
  const auto unsupported = std::ranges::count_if(verdicts, &CaseVerdict::unsupported);
  const auto optional = std::ranges::count_if(verdicts, [&](const CaseVerdict& each) {
    return each.verdict == Verdict::skipped && cases.at(each.case_id).window.optional;
  });
  of_cases(Verdict::skipped,
           unsupported > 0
               ? fmt::format("skipped, {} for want of support in a NIC or host", unsupported)
           : optional > 0 ? fmt::format("skipped, {} as optional", optional)
                          : "skipped as illegal");
  const auto untested = std::ranges::count(findings, FindingKind::untested, &Finding::kind);
  if (untested > 0) reasons.push_back(counted(untested, "named NIC") + " went untested");
  const auto lost = std::ranges::count(findings, FindingKind::lost_host, &Finding::kind);
  if (lost > 0) reasons.push_back("contact with " + counted(lost, "host") + " was lost");
  if (const auto rest = std::ssize(findings) - untested - lost; rest > 0)
    reasons.push_back(counted(rest, "finding") + " about the set-up");
  return join(reasons, "; ");
}

}  // namespace

bool accepts_hosts(const RunSettings& run) { return run.acceptance && !run.preflight_only; }

void Standings::add(const Finding& finding, Hosts& hosts) const {
  const Suspicion doubt{headline(finding), finding.next_step};
  if ((finding.part == PartKind::nic || finding.part == PartKind::host) && finding.accuses()) {
    if (Strings& reasons = hosts.bad[finding.host]; std::ranges::count(reasons, doubt.reason) == 0)
      reasons.push_back(doubt.reason);
    hosts.remedies.emplace(finding.host, finding.next_step);
    return;
  }
  // A warning about the set-up is advice, and any other is a suspicion.
  if (finding.severity != Verdict::fail && !finding.case_id &&
      !finding.is_about_an_unmeasured_nic() && finding.kind != FindingKind::lost_host)
    return;
  for (const auto* host : {&finding.host, &finding.peer_host}) {
    if (!host->empty()) hosts.doubted.emplace(*host, doubt);
  }
  for (const Endpoint& endpoint : header_->endpoints) {
    if (reaches(finding, endpoint)) hosts.doubted.emplace(endpoint.host, doubt);
  }
  for (const AlternativeRecord& other : finding.alternative_rows) {
    if (!other.host.empty())
      hosts.doubted.emplace(other.host,
                            Suspicion{"it may be the cause of: " + doubt.reason, doubt.next_step});
  }
  if (finding.kind != FindingKind::unsettled) return;
  for (const ObservationRecord& each : finding.observations) {
    for (const Rank rank : {each.transmitter, each.receiver})
      hosts.doubted.emplace(header_->endpoints.at(rank).host, doubt);
  }
}

/// The endpoints that missed a limit. If nothing says where a failure lies, it may lie with any
/// that took part.
void Standings::add_unexplained(const CaseTally& tally, const Judgement& judgement) {
  if (judgement.verdict.verdict != Verdict::fail) return;
  std::set<Rank> doubted;
  for (const CriterionRecord& criterion : judgement.criteria) {
    if (criterion.outcome != Verdict::fail || criterion.ranks.empty()) continue;
    for (const Rank rank : expand_numbers(criterion.ranks)) doubted.insert(rank);
  }
  const bool is_located = !doubted.empty() || std::ranges::count(judgement.findings, Verdict::fail,
                                                                 &Finding::severity) > 0;
  for (const Endpoint& endpoint : header_->endpoints) {
    const auto took_part = [&](const WorkloadTally& each) { return each.has_part(endpoint.rank); };
    if (is_located ? doubted.contains(endpoint.rank)
                   : std::ranges::any_of(tally.workloads(), took_part)) {
      hosts_.doubted.emplace(
          endpoint.host,
          Suspicion{fmt::format("it failed in \"{}\", and no part that was named explains it",
                                tally.record().name),
                    "run that test again with --blame"});
    }
  }
}

void Standings::add_case(const CaseTally& tally, const Judgement& judgement) {
  verdicts_.push_back(judgement.verdict);
  for (const WorkloadTally& workload : tally.workloads()) {
    if (!tally.windows().empty() && judgement.verdict.verdict != Verdict::skipped)
      transports_.insert(workload.record.transport);
  }
  for (const Finding& finding : judgement.findings) add(finding, hosts_);
  add_unexplained(tally, judgement);
  clearances_.add(judgement.clearances);
}

/// By name, since a resumed run may list an endpoint twice.
void Standings::add_uncleared(Hosts& hosts) const {
  for (const LaunchRecord& launch : header_->launches) {
    const Strings names = expand_names(launch.hosts);
    const std::set there(names.begin(), names.end());
    for (const Endpoint& each : header_->endpoints) {
      if (header_->launches.size() > 1 && !there.contains(each.host))
        hosts.doubted.emplace(
            each.host, Suspicion{"it missed a part of the run", "run it again with this host"});
    }
  }
  for (const Direction side : {Direction::tx, Direction::rx}) {
    std::set<std::string> cleared;
    for (const Endpoint& each : header_->endpoints) {
      if (clearances_.of({each.rank, side}) != Reference::none) cleared.insert(each.name());
    }
    for (const Endpoint& each : header_->endpoints) {
      if (cleared.contains(each.name())) continue;
      hosts.doubted.emplace(
          each.host,
          Suspicion{
              fmt::format(
                  "the {} rate of {} has not met a limit, its ceiling or that of two other hosts",
                  side == Direction::tx ? "sending" : "receiving", each.device),
              "run acceptance on three or more hosts, or state a floor with --min-gbps"});
    }
  }
}

std::string Standings::basis() const {
  if (transports_.empty()) return "";
  Strings transports;
  for (const Transport each : transports_) transports.emplace_back(name_of(each));
  std::set<Reference, std::greater<>> met;
  for (const ClearanceRecord& each : clearances_.records(0)) met.insert(each.reference);
  Strings references;
  for (const Reference each : met)
    references.emplace_back(each == Reference::limit     ? "the stated limits"
                            : each == Reference::ceiling ? "the ceilings"
                                                         : "other hosts");
  return fmt::format(
      "over {}, with rates {}", join(transports, " and "),
      references.empty() ? "that met no reference" : "held to " + join(references, " and "));
}

RunJudgement Standings::with_verdict(RunVerdict verdict,
                                     const std::vector<Finding>& findings) const {
  Hosts hosts = hosts_;
  for (const Finding& finding : findings) add(finding, hosts);
  Strings names;
  for (const Endpoint& endpoint : header_->endpoints) {
    names.push_back(endpoint.host);
    if (verdict.verdict == Verdict::incomplete)
      hosts.doubted.emplace(endpoint.host,
                            Suspicion{"the run is incomplete", "continue it with --resume"});
  }
  add_uncleared(hosts);
  for (const auto& [host, reasons] : hosts.bad) names.push_back(host);
  for (const auto& [host, doubt] : hosts.doubted) names.push_back(host);
  std::ranges::sort(names, natural_less);
  names.erase(std::unique(names.begin(), names.end()), names.end());

  RunJudgement run{std::move(verdict), findings, {}};
  for (const auto& host : names) {
    if (hosts.bad.contains(host)) {
      run.hosts.push_back(
          {host, HostStanding::bad, join(hosts.bad[host], "; "), hosts.remedies[host]});
    } else if (const auto doubt = hosts.doubted.find(host); doubt != hosts.doubted.end()) {
      run.hosts.push_back(
          {host, HostStanding::untested, doubt->second.reason, doubt->second.next_step});
    } else {
      run.hosts.push_back({host, HostStanding::good, "", ""});
    }
  }
  return run;
}

RunJudgement Standings::judge_run(const std::vector<Case>& cases,
                                  const std::vector<Finding>& findings, bool accepts) const {
  RunVerdict verdict{Verdict::pass, reason_of_run(verdicts_, cases, findings), basis()};
  const auto worsen = [&](Verdict to) { verdict.verdict = std::max(verdict.verdict, to); };
  for (const CaseVerdict& each : verdicts_) {
    if (each.verdict != Verdict::skipped) worsen(each.verdict);
    if (each.unsupported) worsen(Verdict::warn);
  }
  if (transports_.empty()) worsen(Verdict::warn);
  for (const Finding& finding : findings) {
    // An acceptance run has a status of its own for what it cannot prove.
    const bool is_doubt = accepts && finding.proof == Proof::none;
    worsen(is_doubt ? Verdict::warn : std::max(finding.severity, Verdict::warn));
  }

  RunJudgement run = with_verdict(std::move(verdict), findings);
  const auto open = std::ranges::count(run.hosts, HostStanding::untested, &HostVerdict::standing);
  if (accepts && open > 0) {
    run.verdict.verdict = std::max(run.verdict.verdict, Verdict::warn);
    run.verdict.reason = fmt::format("{} not cleared{}{}", counted(open, "host"),
                                     run.verdict.reason.empty() ? "" : "; ", run.verdict.reason);
  }
  return run;
}

}  // namespace fabricmark
