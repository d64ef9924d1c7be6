#include "output/discovery_text.hpp"

#include <fmt/core.h>

#include <set>

#include "base/ranges.hpp"
#include "output/finding_text.hpp"
#include "output/subnet_text.hpp"
#include "output/text_table.hpp"

namespace fabricmark {
namespace {

std::string lldp_obstacle_text(LldpObstacle obstacle, const std::string& socket) {
  using enum LldpObstacle;
  switch (obstacle) {
    case not_built:
      return "this build lacks liblldpctl; build with its header, or give --topology what "
             "`lldpctl -f json` prints on each host";
    case no_library: return "lldpd is not installed; an administrator can install and start it";
    case no_daemon:
      return fmt::format("no lldpd listens at {}; an administrator can run `systemctl start lldpd`",
                         socket);
    case no_privilege:
      return fmt::format(
          "this user may not open {}; an administrator can add the user to its group, or save "
          "`fabricmark topology --discover --hosts HOSTS --csv` for --topology",
          socket);
    case no_answer:
      return "lldpd did not answer in time; an administrator can run `systemctl restart lldpd`";
    case not_understood:
      return "liblldpctl did not understand lldpd; use the library of the daemon's own release";
  }
  return {};
}

std::string some_nics(const Strings& names) {
  const std::set<std::string> distinct(names.begin(), names.end());
  return distinct.size() == 1
             ? names[0]
             : fmt::format("{}, such as {}", counted(std::ssize(distinct), "NIC"), names[0]);
}

Finding finding_of_gaps(const DiscoveryGaps& gaps) {
  Strings causes;
  Strings steps;
  if (!gaps.silent.empty()) {
    const CablingEnd& first = gaps.silent[0];
    causes.push_back(fmt::format(
        "no answer came at or behind {} port {}{}", first.switch_name, first.port,
        gaps.silent.size() > 1 ? " and " + counted(std::ssize(gaps.silent) - 1, "other port")
                               : ""));
    steps.emplace_back("see whether the switch or host there has hung");
  }
  if (!gaps.without_table.empty()) {
    causes.push_back("the forwarding table of " + abridge(fold_names(gaps.without_table)) +
                     " could not be read");
    steps.emplace_back("see the subnet manager's log");
  }
  if (gaps.unread_subnets > 0) {
    causes.push_back("the subnet could not be read from " + counted(gaps.unread_subnets, "port"));
    steps.emplace_back("see the note on that subnet");
  }
  return {.kind = FindingKind::incomplete_discovery,
          .direction = Direction::both,
          .evidence = join(causes, "; ") + ", so a part of the fabric is not checked",
          .next_step = join(steps, "; ") + ", and discover again",
          .part = PartKind::cluster};
}

}  // namespace

Strings subnet_notes(const std::vector<HostRefusal>& refusals) {
  std::map<SubnetObstacle, std::vector<const HostRefusal*>> alike;
  for (const HostRefusal& each : refusals) alike[each.second.obstacle].push_back(&each);
  Strings notes;
  for (const auto& [obstacle, group] : alike) {
    const auto& [host, refusal] = *group[0];
    Strings others;
    for (const HostRefusal* each : group) {
      if (each->first != host) others.push_back(each->first);
    }
    notes.push_back(fmt::format("on {}, {}{}. {}", host, subnet_refusal_text(refusal),
                                others.empty() ? "" : ", and likewise on " + fold_names(others),
                                subnet_remedy_text(refusal)));
  }
  return notes;
}

Strings lldp_notes(const std::vector<LldpNic>& nics, const LldpMap& found) {
  std::map<std::string, Strings> hosts_by_cause;
  for (const LldpNic& nic : nics) {
    if (const auto& obstacle = nic.answer.obstacle)
      hosts_by_cause[lldp_obstacle_text(*obstacle, nic.answer.socket)].push_back(nic.host);
  }
  Strings notes;
  notes.reserve(hosts_by_cause.size() + 2);
  for (const auto& [cause, hosts] : hosts_by_cause)
    notes.push_back(fmt::format("LLDP names no switch on {}, since {}", fold_names(hosts), cause));
  if (!found.silent.empty()) {
    notes.push_back(fmt::format(
        "lldpd has heard no switch on {}; check that the switch sends LLDP, that lldpd listens on "
        "the port, and that the NIC's firmware passes the frames on",
        some_nics(found.silent)));
  }
  if (!found.ambiguous.empty()) {
    notes.push_back(
        fmt::format("lldpd has heard several switches on one port of {}, so none is taken for its "
                    "leaf; `lldpctl` lists them",
                    some_nics(found.ambiguous)));
  }
  return notes;
}

Strings plan_notes(const JoinedFabric& joined, const std::vector<Endpoint>& endpoints) {
  Strings notes;
  if (joined.stale_lid) {
    const Endpoint& moved = endpoints[*joined.stale_lid];
    notes.push_back(fmt::format(
        "the topology's forwarding tables are not used, since it has another LID for {} than its "
        "present {}; save the subnet and its tables again",
        moved.name(), *moved.lid));
  }
  if (joined.has_faults_of_dump) {
    notes.emplace_back(
        "the subnet was not read, so the findings about its cables are of the time when the "
        "topology was saved, and only warn");
  }
  if (joined.addresses_miss_plan) {
    notes.emplace_back(
        "no switch answered a trace from an address that the topology gives a trunk; either they "
        "answer from their loopback addresses, or those of the topology are wrong");
  }
  return notes;
}

std::vector<Finding> discovery_findings(const CablingCheck& check) {
  std::vector<Finding> findings;
  if (!check.gaps.is_empty()) findings.push_back(finding_of_gaps(check.gaps));
  for (const auto& [from, to] : check.inactive) {
    findings.push_back({.kind = FindingKind::inactive_link,
                        .direction = Direction::both,
                        .evidence = "it is up but not active, so it carries no data",
                        .next_step = "discover again; if it stays so, see the subnet manager's log",
                        .part = PartKind::link,
                        .switch_name = from.switch_name,
                        .port = from.port,
                        .peer_switch = to.switch_name,
                        .peer_port = to.port});
  }
  return findings;
}

void add_discovery_check(const CablingCheck& check, RunHeader& header,
                         std::vector<Finding>& findings) {
  for (Finding& finding : discovery_findings(check)) {
    for (CheckRecord& row : header.checks) {
      if (row.outcome != Verdict::pass || (row.check != "trunks" && row.check != "routes"))
        continue;
      row.outcome = Verdict::warn;
      row.found += "; " + headline(finding);
      row.fix = finding.next_step;
    }
    finding.found_utc = header.info.started_utc;
    findings.push_back(std::move(finding));
  }
}

}  // namespace fabricmark
