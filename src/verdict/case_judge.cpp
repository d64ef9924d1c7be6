#include "verdict/case_judge.hpp"

#include <algorithm>

#include "base/ranges.hpp"
#include "blame/part.hpp"
#include "fabric/expected_links.hpp"
#include "model/case.hpp"
#include "transport/transport_info.hpp"
#include "verdict/blame_parameters.hpp"
#include "verdict/clearing.hpp"
#include "verdict/gpu_blame.hpp"
#include "verdict/link_rates.hpp"

namespace fabricmark {
namespace {

std::vector<Diagnosis> find_bypassed(const HostEvidence& evidence) {
  std::vector<Diagnosis> found;
  for (const auto& [rank, traffic] : evidence.bypassed) {
    found.push_back({.part = {PartKind::nic, rank, traffic.direction},
                     .kind = FindingKind::bypassed,
                     .severity = Verdict::fail,
                     .proof = Proof::direct,
                     .port_traffic = traffic});
  }
  return found;
}

/// Both ends agree on the smaller MTU, so such a port works, and costs too little to show as slow.
std::vector<Diagnosis> find_small_mtus(const CaseTally& tally, const std::vector<Finding>& named) {
  std::vector<Diagnosis> found;
  for (const Endpoint& endpoint : tally.endpoints()) {
    if (!tally.workloads()[0].has_part(endpoint.rank) || !has_small_mtu(endpoint)) continue;
    const auto is_its = [&](const auto& row) {
      return row.host == endpoint.host && row.device == endpoint.device;
    };
    if (std::ranges::any_of(named, is_its) ||
        std::ranges::any_of(tally.header().checks, [&](const CheckRecord& check) {
          return check.check == "mtu" && is_its(check);
        }))
      continue;
    found.push_back({.part = {PartKind::nic, endpoint.rank},
                     .kind = FindingKind::small_mtu,
                     .proof = Proof::direct});
  }
  return found;
}

std::vector<Diagnosis> find_untested(const CaseTally& tally, const WorkloadSettings& settings) {
  std::vector<Diagnosis> found;
  if (!settings.pattern.from.empty() || !settings.pattern.to.empty() ||
      settings.pattern.host_slice || tally.workloads()[0].effective.contains(resting_key))
    return found;
  // A resumed run also lists the endpoints of its other launches. Format 1 has no placements.
  const auto& launched = tally.evidence().placements;
  for (const Endpoint& endpoint : tally.endpoints()) {
    if (tally.workloads()[0].has_part(endpoint.rank) ||
        (!launched.empty() && !launched.contains(endpoint.rank)))
      continue;
    found.push_back({.part = {PartKind::nic, endpoint.rank},
                     .kind = FindingKind::untested,
                     .severity = Verdict::fail,
                     .proof = Proof::direct});
  }
  return found;
}

Verdict worst_of(const Judgement& judgement, const CaseProblems& problems) {
  Verdict worst = verdict_of(problems);
  for (const CriterionRecord& criterion : judgement.criteria) {
    if (criterion.is_missed()) worsen(worst, criterion.outcome);
  }
  for (const Finding& finding : judgement.findings) worsen(worst, finding.severity);
  return worst;
}

}  // namespace

void CaseJudge::remember(const CaseTally& tally, const Case& asked, const Judgement& judgement) {
  earlier_.add(tally, asked, judgement);
  for (const WorkloadTally& workload : tally.workloads()) {
    const WorkloadSettings& settings = asked.workloads.at(workload.record.workload).settings;
    if (settings.victim && !tally.record().baseline)
      alone_[{tally.record().case_id, workload.record.name}] =
          victim_figures(workload, settings.load.lockstep);
  }
}

std::vector<ImpactRecord> CaseJudge::impacts(const CaseTally& tally, const Case& asked) const {
  std::vector<ImpactRecord> rows;
  const auto baseline = tally.record().baseline;
  for (const WorkloadTally& workload : tally.workloads()) {
    const WorkloadSettings& settings = asked.workloads.at(workload.record.workload).settings;
    if (!baseline || !settings.victim) continue;
    const auto alone = alone_.find({*baseline, workload.record.name});
    for (ImpactRecord& row :
         impacts_on(workload.record, alone != alone_.end() ? alone->second : VictimFigures(),
                    victim_figures(workload, settings.load.lockstep))) {
      row.is_lower_bound = row.is_lower_bound || outlasted_its_congestors(tally, asked, workload);
      rows.push_back(std::move(row));
    }
  }
  return rows;
}

Finding CaseJudge::finding_of(Diagnosis diagnosis, const CaseTally& tally, const Case& asked,
                              const Fabric& fabric) const {
  const Part& part = diagnosis.part;
  Finding finding = finding_about(fabric, part);
  finding.case_id = tally.record().case_id;
  finding.kind = diagnosis.kind;
  finding.severity = diagnosis.severity;
  finding.found_utc = format_utc(tally.windows().back().opened_unix_ns);
  finding.proof = diagnosis.proof;
  finding.observations = std::move(diagnosis.observations);
  if (part.is_on_a_host() || part.kind == PartKind::path) {
    std::vector<Rank> ranks{part.index};
    if (part.kind == PartKind::path) ranks.push_back(part.peer);
    for (Rank rank = part.index + 1; part.kind == PartKind::host && rank < fabric.size(); ++rank) {
      if (fabric.host_of(rank) == part.index) ranks.push_back(rank);
    }
    host_facts_.describe(fabric.endpoint(part.index), finding);
    finding.counters = moved_counters(tally.evidence(), ranks);
  }
  if (part.kind == PartKind::whole_switch)
    finding.leaf_ranks = fold_numbers(fabric.ranks_on(part.index));
  if (diagnosis.gpu) finding.gpu = fabric.endpoint(*diagnosis.gpu).gpu;
  if (diagnosis.peer_gpu) {
    finding.peer_host = fabric.endpoint(*diagnosis.peer_gpu).host;
    finding.peer_gpu = fabric.endpoint(*diagnosis.peer_gpu).gpu;
  }
  if (diagnosis.kind != FindingKind::busy && diagnosis.measured) {
    finding.measured = diagnosis.measured;
    finding.expected = diagnosis.usual;
    finding.unit = asked.workloads[0].settings.measure != Measure::bandwidth ? "us"
                   : part.kind == PartKind::cluster                          ? "%"
                                                                             : "Gb/s";
  }
  Strings names;
  for (const Part& other : diagnosis.alternatives) {
    const Finding place = finding_about(fabric, other);
    if (std::ranges::count(names, part_name(place)) > 0) continue;
    names.push_back(part_name(place));
    finding.alternative_rows.push_back(
        {.part = other.kind, .name = names.back(), .host = place.host});
  }
  std::ranges::sort(names, natural_less);
  finding.alternatives = join(names);
  wording_.finding(finding, diagnosis, fabric, asked, tally);
  return finding;
}

std::unique_ptr<FaultLocator> CaseJudge::locate_faults(const CaseTally& tally, const Case& asked,
                                                       bool will_read_tables) const {
  // Without a topology, NICs of different subnets are at least a router apart.
  Strings switches;
  for (const Endpoint& each : tally.endpoints())
    switches.push_back(each.switch_name.empty() ? host_facts_.fact(each.host, each.device, "subnet")
                                                : each.switch_name);
  BlameParameters parameters = blame_parameters_of(tally, asked, switches);
  const Endpoint& first = tally.endpoints().at(0);
  parameters.rails_are_apart = !host_facts_.fact(first.host, first.device, cabled_to_fact).empty();
  earlier_.complete(parameters, tally, asked);
  auto traces = earlier_.traces_of(asked.workloads[0].settings.transport);
  traces.insert(traces.end(), tally.traces().begin(), tally.traces().end());
  // An IP address may be reached through another port of its host, and so by another LID.
  TableReadings readings{
      .are_followed =
          std::ranges::all_of(asked.workloads,
                              [](const Workload& each) {
                                return transport_info(each.settings.transport).uses_rdma_port();
                              }),
      .are_confirmed = will_read_tables || tally.ends_with_a_reading(),
      .first_window = tally.windows().empty() ? 0 : tally.windows().front().window,
      .reroutes = earlier_.reroutes()};
  std::ranges::copy(tally.reroutes(), std::back_inserter(readings.reroutes));
  return std::make_unique<FaultLocator>(tally.endpoints(), tally.header().fabric,
                                        std::move(parameters), tally.log().observations(),
                                        std::move(traces), std::move(readings));
}

Judgement CaseJudge::judge(const CaseTally& tally, const Case& asked,
                           const FaultLocator& locator) const {
  const std::int32_t case_id = tally.record().case_id;
  const WorkloadSettings& first = asked.workloads[0].settings;
  const PathEvidence& evidence = locator.evidence();
  Conclusions blame = locator.conclusions();
  if (asked.window.optional &&
      std::ranges::count(blame.diagnoses, FindingKind::isolated_rails, &Diagnosis::kind) > 0) {
    if (blame.diagnoses.size() == 1)
      return {{case_id, Verdict::skipped, wording_.reason({}, {RailsApart()}, tally)}, {}};
    std::erase_if(blame.diagnoses,
                  [](const Diagnosis& each) { return each.kind == FindingKind::isolated_rails; });
  }
  if (first.limits.expect == Expect::automatic)
    std::ranges::move(diagnose_gpus(tally, first, evidence.fabric()),
                      std::back_inserter(blame.diagnoses));
  const auto shared_miss = find_shared_miss(tally, asked, blame);
  if (shared_miss) {
    std::erase_if(blame.diagnoses,
                  [](const Diagnosis& each) { return each.kind == FindingKind::congested; });
    blame.diagnoses.push_back(*shared_miss);
  }

  const bool only_has_to_work = first.limits.expect == Expect::works && asked.workloads.size() == 1;
  Judgement judgement;
  auto& findings = judgement.findings;
  const auto add = [&](const std::vector<Diagnosis>& diagnoses) {
    for (const Diagnosis& each : diagnoses)
      findings.push_back(finding_of(each, tally, asked, evidence.fabric()));
  };
  add(find_bypassed(tally.evidence()));
  add(blame.diagnoses);
  if (is_retested(asked)) add(find_small_mtus(tally, findings));
  if (only_has_to_work) add(find_untested(tally, first));

  judgement.impacts = impacts(tally, asked);
  for (const LimitOutcome& each : check_limits(tally, asked, judgement.impacts, evidence, blame))
    judgement.criteria.push_back(wording_.limit(each));
  if (!shared_miss) judgement.clearances = clear_nics(tally, asked, evidence, blame);
  judgement.links = clear_links(
      tally, evidence, blame, std::ranges::any_of(judgement.criteria, &CriterionRecord::is_missed));
  // A usual rate that is too low is no reference for a link either.
  for (LinkVerdict& link : judgement.links) {
    if (shared_miss && link.standing == HostStanding::good) link.standing = HostStanding::untested;
  }
  judgement.link_rates = link_rates(case_id, evidence);
  CaseProblems problems = find_problems(tally, !only_has_to_work);
  judge_congestors(tally, asked, problems);
  judgement.verdict = {case_id, worst_of(judgement, problems),
                       wording_.reason(judgement, problems, tally)};
  number_findings(judgement);
  return judgement;
}

}  // namespace fabricmark
