#include "output/cabling_text.hpp"

#include <fmt/core.h>

namespace fabricmark {
namespace {

struct CablingWords {
  std::string evidence;
  std::string next_step;
};

/// A NIC that does not name its host goes by its GUID or MAC address.
std::string device_or_id(const NicPortRecord& nic) {
  return nic.host.empty() && !nic.id.empty() ? nic.id : nic.device;
}

std::string cable_end_text(const CablingEnd& end) {
  if (!end.nic) return end.switch_name + (end.port.empty() ? "" : " port " + end.port);
  const std::string device = device_or_id(*end.nic);
  return end.nic->host + (end.nic->host.empty() || device.empty() ? "" : ":") + device;
}

std::string trained_rate_text(const LinkRate& rate) {
  const std::string gbps = fmt::format("{:g} Gb/s", rate.gbps.value_or(0));
  return rate.lanes && !rate.speed.empty()
             ? fmt::format("{}x {} ({})", *rate.lanes, rate.speed, gbps)
             : gbps;
}

CablingWords words_of_swap(const CablingFault& fault) {
  const bool by_plan = fault.reference == CablingReference::plan;
  const auto& [from, to] = fault.cable;
  return {fmt::format("the other cable is {} to {}; {} the other way round",
                      cable_end_text(fault.other->from), cable_end_text(fault.other->to),
                      by_plan    ? "the plan has them"
                      : from.nic ? "going by the hosts beside them, they belong"
                                 : "going by the other switches of their tier, they belong"),
          fmt::format("swap the cables at {} and {}{}", cable_end_text(to),
                      cable_end_text(fault.other->to), by_plan ? ", or correct the plan" : "")};
}

CablingWords words_of_wrong_port(const CablingFault& fault) {
  const auto& [from, to] = fault.cable;
  if (fault.reference == CablingReference::traces) {
    const bool are_planned_together = to.switch_name == fault.other->to.switch_name;
    return {fmt::format("the plan has it on {}, and {} on {}, but traces show that they {}; {}",
                        cable_end_text(to), cable_end_text(fault.other->from),
                        cable_end_text(fault.other->to),
                        are_planned_together ? "do not share a leaf" : "share a leaf",
                        fault.count > 1 ? fmt::format("its traces to {} contradict the plan",
                                                      counted(fault.count, "NIC"))
                                        : "either may be the one that is misplaced"),
            "see which switch its cable reaches, or run lldpd on the hosts, which tells"};
  }
  const std::string proper = cable_end_text(fault.proper->to);
  if (fault.reference == CablingReference::rail) {
    return {"it is on a switch above the leaves; the hosts beside it have this NIC on " + proper,
            "move the cable to " + proper + ", unless it is meant so"};
  }
  if (fault.reference != CablingReference::plan) {
    return {
        fmt::format("on the other switches of its tier, port {} leads to {}", from.port, proper),
        "move the cable to " + proper + ", unless it is meant so"};
  }
  return {fmt::format("the plan has {} to {}", cable_end_text(fault.proper->from), proper),
          "cable it as planned, or correct the plan"};
}

CablingWords words_of_wrong_rail(const CablingFault& fault) {
  const std::string proper = fault.proper ? cable_end_text(fault.proper->to) : "";
  return {
      fmt::format("it is on another rail's leaf: {} of the {} NICs of such hosts on {} are {}{}",
                  fault.count, fault.expected_count, fault.cable.to.switch_name, fault.leaf_rail,
                  proper.empty() ? "" : "; the hosts beside it have this NIC on " + proper),
      fmt::format("move its cable from {} to {}", cable_end_text(fault.cable.to),
                  proper.empty() ? "a leaf of its own rail" : proper)};
}

std::string uplinks_text(const CablingFault& fault) {
  return fmt::format("{} has {}, where similar switches have {}", fault.cable.from.switch_name,
                     counted(fault.count, "uplink"), fault.expected_count);
}

CablingWords words_of_missing(const CablingFault& fault) {
  constexpr const char* look =
      "see that the cable is seated at both ends and both ports are enabled; if so, replace it";
  if (fault.proper) {
    return {fmt::format("the switch was not found; the plan gives it {}, such as {} to {}",
                        counted(fault.count, "cable"), cable_end_text(fault.proper->from),
                        cable_end_text(fault.proper->to)),
            "see that the switch has power and is cabled, or take it out of the plan"};
  }
  if (fault.is_inferred)
    return {uplinks_text(fault) + "; the ports are inferred from theirs", look};
  if (!fault.cable.from.nic) return {"the plan has this cable, and it has no link", look};
  return {"the plan has this cable, and the switch's port has no link",
          "see that the host is on, and that the cable is seated at both ends"};
}

CablingWords words_of_rate(const CablingFault& fault) {
  const char* reference = fault.reference == CablingReference::plan      ? "the plan has"
                          : fault.reference == CablingReference::enabled ? "both ends have enabled"
                                                                         : "similar links run at";
  return {fmt::format("it runs at {}, but {} {}", trained_rate_text(fault.rate), reference,
                      trained_rate_text(fault.expected_rate)),
          "see which widths and speeds both ports have enabled; then reseat or replace the cable"};
}

std::string route_end_text(WalkEnd end) {
  switch (end) {
    case WalkEnd::no_entry: return "has no entry for it";
    case WalkEnd::dead_end: return "sends it to a port that does not lead there";
    case WalkEnd::loop: return "sends it round in a loop";
    case WalkEnd::no_table:
    case WalkEnd::arrived: break;
  }
  return "has no table";
}

CablingWords words_of_cabling(const CablingFault& fault, const CablingCheck& check) {
  switch (fault.kind) {
    case FindingKind::swapped_cables: return words_of_swap(fault);
    case FindingKind::wrong_port: return words_of_wrong_port(fault);
    case FindingKind::wrong_rail: return words_of_wrong_rail(fault);
    case FindingKind::missing_cable: return words_of_missing(fault);
    case FindingKind::extra_cable:
      return {"the plan does not have this cable", "remove the cable, or add it to the plan"};
    case FindingKind::few_uplinks:
      return {uplinks_text(fault),
              "see which of its ports are down, and reseat or replace their cables"};
    case FindingKind::missing_routes:
      return {fmt::format("{}; on the way to {}, for one, {} {}", describe_route_count(check),
                          cable_end_text(fault.cable.to), fault.cable.from.switch_name,
                          route_end_text(fault.route_end)),
              "read the cables and tables again at one time; if it stays, see the subnet manager's "
              "log"};
    case FindingKind::wrong_topology:
      return {describe_plan_standing(check),
              "see that it is the plan of this fabric, with the hosts' and NICs' own names"};
    default: return words_of_rate(fault);
  }
}

PartKind part_of_cabling(const CablingFault& fault) {
  if (fault.kind == FindingKind::wrong_topology || fault.kind == FindingKind::missing_routes)
    return PartKind::cluster;
  if (fault.kind == FindingKind::few_uplinks) return PartKind::uplinks;
  if (fault.cable.to.switch_name.empty()) return PartKind::whole_switch;
  // Only a NIC of the run bears on the standing of a host.
  return fault.cable.from.rank() ? PartKind::nic : PartKind::link;
}

Finding finding_of_cabling(const CablingFault& fault, const CablingCheck& check) {
  const CablingWords words = words_of_cabling(fault, check);
  Finding finding{.kind = fault.kind,
                  .direction = Direction::both,
                  .evidence = words.evidence,
                  .next_step = words.next_step,
                  .severity = fault.severity,
                  .part = part_of_cabling(fault),
                  .proof = fault.is_inferred ? Proof::none : Proof::direct};
  if (finding.part == PartKind::cluster) return finding;
  const auto& [from, to] = fault.cable;
  if (from.nic) {
    finding.host = from.nic->host;
    finding.device = device_or_id(*from.nic);
    finding.identity = from.nic->id;
    finding.switch_name = finding.part == PartKind::nic ? cable_end_text(to) : to.switch_name;
    // Traces do not show where the NIC is, and the plan is in doubt.
    if (fault.reference != CablingReference::traces) finding.port = to.port;
  } else {
    finding.switch_name = from.switch_name;
    finding.port = from.port;
    finding.peer_switch = to.switch_name;
    finding.peer_port = to.port;
  }
  if (fault.other && fault.other->from.nic && (fault.other->from.rank() || !from.rank())) {
    finding.peer_host = fault.other->from.nic->host;
    finding.peer_device = device_or_id(*fault.other->from.nic);
  }
  if (fault.rate.gbps) {
    finding.measured = fault.rate.gbps;
    finding.expected = fault.expected_rate.gbps;
    finding.unit = "Gb/s";
  }
  return finding;
}

}  // namespace

std::vector<Finding> cabling_findings(const CablingCheck& check) {
  std::vector<Finding> findings;
  for (const CablingFault& fault : check.faults) {
    findings.push_back(finding_of_cabling(fault, check));
    // Each host of the run that a swap concerns has a finding of its own.
    if (fault.kind == FindingKind::swapped_cables && fault.other->from.rank() &&
        fault.other->from.nic->host != fault.cable.from.nic->host)
      findings.push_back(finding_of_cabling(seen_from_other(fault), check));
  }
  return findings;
}

std::string describe_plan_standing(const CablingCheck& check) {
  Strings counts;
  for (const auto& [cables, noun] :
       {std::pair(check.planned_nics, "NIC"), {check.planned_trunks, "trunk"}}) {
    if (cables.planned == 0) continue;
    counts.push_back(
        cables.compared == 0
            ? fmt::format("none of its {} could be compared", counted(cables.planned, noun))
            : fmt::format(
                  "{} compared, {} on the planned switches{}",
                  cables.compared < cables.planned
                      ? fmt::format("{} of its {}", cables.compared, counted(cables.planned, noun))
                      : counted(cables.compared, noun),
                  cables.differing == 0 ? "all" : fmt::format("{} not", cables.differing),
                  cables.ignores_ports
                      ? " (it numbers the ports differently, so those were ignored)"
                      : ""));
  }
  switch (check.plan) {
    case PlanStanding::none: return "there is no plan";
    case PlanStanding::unverified:
      return "the plan is not verified, since none of its cables could be matched with what was "
             "found";
    case PlanStanding::verified: return join(counts, "; ");
    case PlanStanding::contradicted: return "the plan is not believed: " + join(counts, "; ");
    case PlanStanding::fits_few: break;
  }
  return check.run_nics == 0 ? "the plan is not believed: it has none of this fabric's switches"
                             : fmt::format("the plan is not believed: it has {} of the run's {}",
                                           check.planned_run_nics, counted(check.run_nics, "NIC"));
}

std::string describe_route_count(const CablingCheck& check) {
  return fmt::format("{} of {} resolve", check.resolved_routes, counted(check.routes, "route"));
}

}  // namespace fabricmark
