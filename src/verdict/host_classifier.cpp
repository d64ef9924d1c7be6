#include "verdict/host_classifier.hpp"

#include <algorithm>

#include "base/ranges.hpp"
#include "model/scenario.hpp"
#include "transport/transport_info.hpp"
#include "verdict/earlier_findings.hpp"
#include "verdict/earlier_rates.hpp"
#include "verdict/gpu_health.hpp"

namespace fabricmark {

bool reaches(const Finding& finding, const Endpoint& endpoint) {
  const FindingGroup group = info_of(finding.kind).group;
  if (finding.part == PartKind::rail) return endpoint.rail == finding.rail;
  if (finding.part == PartKind::whole_switch) {
    // An endpoint does not know the name of a leaf that only traces have shown.
    return endpoint.switch_name == finding.switch_name ||
           (!finding.leaf_ranks.empty() &&
            std::ranges::count(expand_numbers(finding.leaf_ranks), endpoint.rank) > 0);
  }
  return finding.part == PartKind::cluster && group != FindingGroup::inconclusive &&
         (finding.severity == Verdict::fail || group == FindingGroup::gpus ||
          group == FindingGroup::symptom);
}

bool is_advice(const Finding& finding) {
  if (finding.severity == Verdict::fail || finding.case_id) return false;
  const FindingGroup group = info_of(finding.kind).group;
  if (finding.kind == FindingKind::wrong_rail || finding.kind == FindingKind::wrong_port ||
      finding.kind == FindingKind::swapped_cables)
    return finding.proof != Proof::none;
  if (group == FindingGroup::link_health) return finding.kind == FindingKind::weak_signal;
  return group != FindingGroup::unmeasured && group != FindingGroup::gpus &&
         finding.kind != FindingKind::lost_host;
}

bool accepts_hosts(const RunSettings& run) { return run.acceptance && !run.preflight_only; }

void HostClassifier::add(const Finding& finding, Hosts& hosts) const {
  const HostReason reason{HostReasonKind::named_by_finding, std::make_shared<Finding>(finding)};
  if ((finding.part == PartKind::nic || finding.part == PartKind::host) && finding.accuses())
    return hosts.bad[finding.host].push_back(reason);
  // A link has a host only if its NIC is not in the run.
  if (is_advice(finding) || (finding.part == PartKind::link && !finding.host.empty())) return;
  for (const auto* host : {&finding.host, &finding.peer_host}) {
    if (!host->empty()) hosts.uncleared.emplace(*host, reason);
  }
  // Each of two hosts that lost each other has a finding of its own.
  if (finding.kind == FindingKind::lost_host)
    hosts.uncleared.insert_or_assign(finding.host, reason);
  for (const Endpoint& endpoint : header_->endpoints) {
    if (reaches(finding, endpoint)) hosts.uncleared.emplace(endpoint.host, reason);
  }
  for (const AlternativeRecord& other : finding.alternative_rows) {
    if (!other.host.empty())
      hosts.uncleared.emplace(other.host,
                              HostReason{HostReasonKind::alternative_in_finding, reason.finding});
  }
  if (finding.kind != FindingKind::unsettled) return;
  for (const ObservationRecord& each : finding.observations) {
    for (const Rank rank : {each.transmitter, each.receiver})
      hosts.uncleared.emplace(header_->endpoints.at(rank).host, reason);
  }
}

/// An endpoint that missed a limit is not cleared. If nothing says where a failure lies, neither is
/// any that took part.
void HostClassifier::add_unexplained(const CaseTally& tally, const Judgement& judgement) {
  if (judgement.verdict.verdict != Verdict::fail) return;
  std::set<Rank> uncleared;
  for (const CriterionRecord& criterion : judgement.criteria) {
    if (criterion.outcome != Verdict::fail || criterion.ranks.empty()) continue;
    for (const Rank rank : expand_numbers(criterion.ranks)) uncleared.insert(rank);
  }
  const bool is_located =
      !uncleared.empty() ||
      std::ranges::count(judgement.links, HostStanding::bad, &LinkVerdict::standing) > 0 ||
      std::ranges::count(judgement.findings, Verdict::fail, &Finding::severity) > 0;
  const auto kind = tally.workloads()[0].job.is_measured() ? HostReasonKind::failed_job
                    : tally.workloads()[0].traffic() == Traffic::copies
                        ? HostReasonKind::failed_copies
                        : HostReasonKind::unexplained_failure;
  for (const Endpoint& endpoint : header_->endpoints) {
    const auto took_part = [&](const WorkloadTally& each) { return each.has_part(endpoint.rank); };
    if (is_located ? uncleared.contains(endpoint.rank)
                   : std::ranges::any_of(tally.workloads(), took_part)) {
      hosts_.uncleared.emplace(endpoint.host,
                               HostReason{.kind = kind, .subject = tally.record().name});
    }
  }
}

void HostClassifier::add_gpu_traffic(const CaseTally& tally, const Judgement& judgement) {
  for (const WorkloadTally& workload : tally.workloads()) {
    const WorkloadRecord& its = workload.record;
    if (has_flows(its.transport) && its.src_memory != Memory::gpu && its.dst_memory != Memory::gpu)
      continue;
    GpuCoverage& coverage = gpu_coverage_[its.transport];
    if (judgement.verdict.unsupported || tally.workloads()[0].effective.contains(resting_key))
      coverage.curtailed_test = tally.record().test;
    for (const Endpoint& each : header_->endpoints) {
      if (workload.has_part(each.rank)) coverage.used.emplace(each.host, each.gpu);
    }
  }
}

void HostClassifier::add_case(const CaseTally& tally, const Judgement& judgement) {
  verdicts_.push_back(judgement.verdict);
  for (const WorkloadTally& workload : tally.workloads()) {
    if (!tally.windows().empty() && judgement.verdict.verdict != Verdict::skipped)
      transports_.insert(workload.record.transport);
    unmet_.insert(workload.job.is_measured()              ? HostReasonKind::only_jobs
                  : workload.traffic() == Traffic::copies ? HostReasonKind::only_copies
                                                          : HostReasonKind::no_reference);
  }
  for (const Finding& finding : judgement.findings) add(finding, hosts_);
  add_unexplained(tally, judgement);
  add_gpu_traffic(tally, judgement);
  for (const SlowGpuLinks& links : find_slow_gpu_links(tally)) {
    for (const Rank rank : links.ranks) {
      const Endpoint& its = header_->endpoints[rank];
      const auto kind =
          links.link.to_gpus ? HostReasonKind::few_gpu_links : HostReasonKind::slow_gpu_link;
      hosts_.uncleared.emplace(
          its.host, HostReason{.kind = kind, .subject = its.gpu, .gpu_vendor = its.gpu_vendor});
    }
  }
  clearances_.add(judgement.clearances);
  shortfalls_.add_case(tally, judgement);
  if (earlier_rate_of(tally) == nullptr) return;
  for (const Endpoint& each : header_->endpoints) {
    if (tally.workloads()[0].has_part(each.rank)) held_to_earlier_.insert(each.rank);
  }
}

/// The few hosts of a retest may all be slow. They are a reference for each other only where the
/// first run gives none, and no more than half of them were faulty.
std::vector<bool> HostClassifier::find_ranks_that_peers_can_clear() const {
  std::set<std::string_view> present;
  for (const Endpoint& each : header_->endpoints) present.insert(each.host);
  const auto faulty = std::ranges::count_if(header_->retest.hosts, [&](const RetestHost& each) {
    return each.standing == HostStanding::bad && present.contains(each.host);
  });
  std::vector<bool> can(header_->endpoints.size(), 2 * faulty <= std::ssize(present));
  for (const Rank rank : held_to_earlier_) can[rank] = false;
  return can;
}

/// Endpoints go by their names here, since a resumed run may list an endpoint twice.
void HostClassifier::add_uncleared(Hosts& hosts) const {
  for (const LaunchRecord& launch : header_->launches) {
    const Strings names = expand_names(launch.hosts);
    const std::set there(names.begin(), names.end());
    for (const Endpoint& each : header_->endpoints) {
      if (header_->launches.size() > 1 && !there.contains(each.host))
        hosts.uncleared.emplace(each.host, HostReason{HostReasonKind::missed_a_launch});
    }
  }
  for (const auto& [transport, coverage] : gpu_coverage_) {
    for (const Endpoint& each : header_->endpoints) {
      if (coverage.curtailed_test.empty() || each.gpu.empty() ||
          coverage.used.contains({each.host, each.gpu}))
        continue;
      hosts.uncleared.emplace(each.host, HostReason{.kind = HostReasonKind::idle_gpu,
                                                    .subject = coverage.curtailed_test});
    }
  }
  for (const NicSide side : all_sides(std::ssize(header_->endpoints))) {
    const Endpoint& its = header_->endpoints[side.rank];
    if (const auto shortfall = shortfalls_.of(side))
      hosts.uncleared.emplace(
          its.host,
          HostReason{
              HostReasonKind::behind_peers, {}, its.device, side.direction, shortfall->percent});
  }
  const auto unmet = unmet_.size() == 1 ? *unmet_.begin() : HostReasonKind::no_reference;
  const std::vector<bool> by_peers = find_ranks_that_peers_can_clear();
  for (const Direction side : {Direction::tx, Direction::rx}) {
    std::set<std::string> cleared;
    for (const Endpoint& each : header_->endpoints) {
      const Reference met = clearances_.of({each.rank, side});
      if (met == Reference::peers ? by_peers[each.rank] : met != Reference::none)
        cleared.insert(each.name());
    }
    for (const Endpoint& each : header_->endpoints) {
      if (cleared.contains(each.name())) continue;
      hosts.uncleared.emplace(each.host, HostReason{unmet, {}, each.device, side});
    }
  }
}

RunClassification HostClassifier::with_verdict(RunVerdict verdict,
                                               const std::vector<Finding>& findings) const {
  Hosts hosts = hosts_;
  for (const Finding& finding : findings) add(finding, hosts);
  Strings names;
  for (const Endpoint& endpoint : header_->endpoints) {
    names.push_back(endpoint.host);
    if (verdict.verdict == Verdict::incomplete)
      hosts.uncleared.emplace(endpoint.host, HostReason{HostReasonKind::incomplete_run});
  }
  add_uncleared(hosts);
  for (const auto& [host, reasons] : hosts.bad) names.push_back(host);
  for (const auto& [host, reason] : hosts.uncleared) names.push_back(host);
  std::ranges::sort(names, natural_less);
  names.erase(std::unique(names.begin(), names.end()), names.end());

  RunClassification run{std::move(verdict), findings};
  for (const auto& host : names) {
    if (hosts.bad.contains(host)) {
      run.hosts.push_back({host, HostStanding::bad, hosts.bad[host]});
    } else if (const auto reason = hosts.uncleared.find(host); reason != hosts.uncleared.end()) {
      run.hosts.push_back({host, HostStanding::untested, {reason->second}});
    } else {
      run.hosts.push_back({host, HostStanding::good});
    }
  }
  return run;
}

RunClassification HostClassifier::judge_run(const std::vector<Case>& cases,
                                            const std::vector<Finding>& findings,
                                            bool accepts) const {
  Verdict worst = transports_.empty() ? Verdict::warn : Verdict::pass;
  for (const CaseVerdict& each : verdicts_) {
    if (each.verdict != Verdict::skipped) worsen(worst, each.verdict);
    if (each.unsupported) worsen(worst, Verdict::warn);
  }
  for (const Finding& finding : findings) {
    worsen(worst, Verdict::warn);
    // An acceptance run has a status of its own for what it cannot prove.
    if (!accepts || finding.proof != Proof::none) worsen(worst, finding.severity);
  }
  RunClassification run = with_verdict({worst}, findings);
  VerdictBasis& basis =
      run.basis.emplace(VerdictBasis{.cases = verdicts_, .transports = transports_});
  basis.optional_skips = std::ranges::count_if(verdicts_, [&](const CaseVerdict& each) {
    return each.verdict == Verdict::skipped && cases.at(each.case_id).window.optional;
  });
  for (const ClearanceRecord& each : clearances_.records(0))
    basis.references.insert(each.reference);
  if (accepts)
    basis.open_hosts = std::ranges::count(run.hosts, HostStanding::untested, &HostState::standing);
  if (basis.open_hosts > 0) worsen(run.verdict.verdict, Verdict::warn);
  return run;
}

}  // namespace fabricmark
