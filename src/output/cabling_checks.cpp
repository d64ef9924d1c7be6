// The check of the cabling as a part of a run's preflight.

#include <algorithm>

#include "output/cabling_text.hpp"
#include "output/finding_text.hpp"
#include "preflight/host_facts.hpp"

namespace fabricmark {
namespace {

using HostAndDevice = std::pair<std::string, std::string>;

/// Drops what the preflight has said already: that a NIC is slow, or that it or its host is gone.
void drop_known_faults(std::vector<Finding>& found, const RunHeader& header,
                       const std::vector<Finding>& known) {
  std::set<HostAndDevice> slow;
  for (const CheckRecord& check : header.checks) {
    if (check.check == "link_rate" && check.outcome == Verdict::fail)
      slow.emplace(check.host, check.device);
  }
  std::set<std::string> lacking;
  for (const Finding& each : known) {
    using enum FindingKind;
    if (std::ranges::count(std::array{absent, unreachable_host, missing_nic, port_down, nic_count},
                           each.kind) > 0)
      lacking.insert(each.host);
  }
  std::erase_if(found, [&](const Finding& each) {
    if (each.host.empty()) return false;
    if (each.kind == FindingKind::missing_cable) return lacking.contains(each.host);
    return (each.kind == FindingKind::slow_link || each.kind == FindingKind::narrow_link) &&
           slow.contains({each.host, each.device});
  });
}

void record_finding(CheckRecord& check, const Finding& finding, const std::string& found) {
  if (check.outcome != Verdict::skipped && !is_worse(finding.severity, check.outcome)) return;
  check.outcome = finding.severity;
  check.found = found;
  check.fix = finding.next_step;
}

CheckRecord check_of_held_nic(const CablingCheck& check, const Endpoint& nic) {
  const auto row = [&](Verdict outcome, const std::string& found) {
    return CheckRecord{nic.host, nic.device, "cabling", outcome, found, ""};
  };
  const auto held = check.held.find(nic.rank);
  if (held == check.held.end()) {
    return row(Verdict::skipped, check.plan == PlanStanding::unverified
                                     ? describe_plan_standing(check)
                                 : check.plan == PlanStanding::verified
                                     ? "its cable was not seen, or the plan does not have it"
                                     : "no plan or majority of its rail says where it belongs");
  }
  return row(Verdict::pass, held->second == CablingReference::plan     ? "cabled as planned"
                            : held->second == CablingReference::traces ? "its traces fit the plan"
                                                                       : "on a leaf of its rail");
}

void add_nic_cabling_checks(const CablingCheck& check, const std::vector<Finding>& found,
                            RunHeader& header) {
  std::map<HostAndDevice, std::vector<const Finding*>> by_nic;
  for (const Finding& each : found) {
    if (each.part == PartKind::nic) by_nic[{each.host, each.device}].push_back(&each);
    if (!each.peer_host.empty()) by_nic[{each.peer_host, each.peer_device}].push_back(&each);
  }
  if (check.plan == PlanStanding::none && check.held.empty() && by_nic.empty()) return;
  const auto wrong_plan = std::ranges::find(found, FindingKind::wrong_topology, &Finding::kind);
  std::set<std::string> done;
  for (const Endpoint& nic : header.endpoints) {
    if (!done.insert(nic.name()).second) continue;
    CheckRecord& row = header.checks.emplace_back(check_of_held_nic(check, nic));
    if (wrong_plan != found.end()) record_finding(row, *wrong_plan, wrong_plan->evidence);
    for (const Finding* each : by_nic[{nic.host, nic.device}])
      record_finding(row, *each, replaced(name_of(each->kind), "_", " ") + ": " + each->evidence);
  }
}

/// The trunks have one row, and so have the routes.
void add_fabric_checks(const CablingCheck& check, const std::vector<Finding>& found,
                       RunHeader& header) {
  CheckRecord trunks{
      "", "", "trunks", Verdict::pass, counted(check.trunks, "cable") + " between switches", ""};
  if (check.trunks == 0) {
    trunks.outcome = Verdict::skipped;
    trunks.found =
        "the plan's cables between switches are not verified, since none was seen with its ports";
  }
  CheckRecord routes{"", "", "routes", Verdict::pass, describe_route_count(check), ""};
  if (check.resolved_routes < check.routes) routes.outcome = Verdict::skipped;
  for (const Finding& each : found) {
    if (each.kind == FindingKind::missing_routes) record_finding(routes, each, each.evidence);
    if (each.part != PartKind::cluster && each.host.empty() && each.device.empty())
      record_finding(trunks, each, headline(each));
  }
  if (check.trunks > 0 || (check.planned_trunks.planned > 0 && check.believes_plan()))
    header.checks.push_back(trunks);
  if (check.routes > 0) header.checks.push_back(routes);
}

}  // namespace

void add_cabling_check(const CablingCheck& check, RunHeader& header,
                       std::vector<Finding>& findings) {
  std::vector<Finding> found = cabling_findings(check);
  drop_known_faults(found, header, findings);
  add_nic_cabling_checks(check, found, header);
  add_fabric_checks(check, found, header);
  if (found.empty()) return;
  const HostFacts facts(header);
  std::map<HostAndDevice, const Endpoint*> endpoints;
  for (const Endpoint& each : header.endpoints)
    endpoints.emplace(std::pair(each.host, each.device), &each);
  for (Finding& each : found) {
    each.found_utc = header.info.started_utc;
    if (const auto nic = endpoints.find({each.host, each.device});
        each.part == PartKind::nic && nic != endpoints.end()) {
      Finding described = each;
      facts.describe(*nic->second, described);
      each.rail = described.rail;
      each.identity = described.identity;
    }
    findings.push_back(std::move(each));
  }
}

}  // namespace fabricmark
