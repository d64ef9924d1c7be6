#include "placement/inventory.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/error.hpp"
#include "base/ranges.hpp"
#include "output/absence_text.hpp"
#include "patterns/flow_map.hpp"
#include "scenario/device_lists.hpp"
#include "scenario/host_list.hpp"

namespace fabricmark {
namespace {

Finding down_port(const std::string& host, const Candidate& nic, std::int64_t hosts_up,
                  std::int64_t hosts_down) {
  // Where most hosts have it down, the others may be the ones with a cable too many.
  const bool is_usual = hosts_up >= hosts_down;
  Finding finding{.kind = FindingKind::port_down,
                  .host = host,
                  .device = nic.name,
                  .direction = Direction::both,
                  .severity = Verdict::fail,
                  .part = PartKind::nic,
                  .rail = nic.rail,
                  .proof = is_usual ? Proof::direct : Proof::none};
  describe_down_port(finding, hosts_up, hosts_down, nic.problem);
  return finding;
}

}  // namespace

Strings order_hosts(const Strings& launched, const Scenario& scenario) {
  if (const auto unwanted = HostSet(scenario.run.exclude).among(launched); !unwanted.empty()) {
    throw InputError(fmt::format(
        "{}: ranks run on {}; exclude hosts in the launcher too, or leave the launcher out",
        scenario.origins.of("exclude"), fold_names(unwanted)));
  }
  if (scenario.run.hosts.empty()) return launched;
  Strings with_absences;
  for (const Finding& finding : find_absent(scenario.run)) with_absences.push_back(finding.host);
  const HostSet excused(with_absences);
  std::set<std::string> unmatched(launched.begin(), launched.end());
  Strings ordered;
  Strings absent;
  for (const auto& name : HostSet(scenario.run.exclude).missing_of(scenario.run.hosts)) {
    auto host = name;
    if (name == "localhost" && launched.size() == 1) host = launched[0];
    if (unmatched.erase(host) > 0) {
      ordered.push_back(host);
    } else if (!excused.contains(name)) {
      absent.push_back(name);
    }
  }
  if (absent.empty() && unmatched.empty()) return ordered;
  Strings causes;
  if (!absent.empty()) causes.push_back("no rank runs on " + fold_names(absent));
  if (!unmatched.empty())
    causes.push_back("ranks run on the unlisted " +
                     fold_names({unmatched.begin(), unmatched.end()}));
  throw InputError(fmt::format("{}: {}; give the launcher the same hosts, or leave hosts out",
                               scenario.origins.of("hosts"), join(causes, ", and ")));
}

std::vector<std::int32_t> rails_present(const std::string& host, const RunSettings& run) {
  std::vector<std::int32_t> rails;
  const Strings devices = DeviceLists(run.devices).of(host);
  for (std::int32_t rail = 0; rail < std::ssize(devices); ++rail) {
    if (!run.absent.contains(host + ":" + devices[rail])) rails.push_back(rail);
  }
  return rails;
}

std::vector<Finding> find_absent(const RunSettings& run) {
  std::vector<Finding> findings;
  const DeviceLists lists(run.devices);
  const HostSet unconfirmed(run.unconfirmed);
  for (const auto& [part, cause] : run.absent) {
    const auto colon = part.find(':');
    Finding& finding = findings.emplace_back();
    finding.host = part.substr(0, colon);
    finding.direction = Direction::both;
    finding.severity = Verdict::fail;
    if (colon == std::string::npos) {
      finding.kind = FindingKind::unreachable_host;
      finding.part = PartKind::host;
      finding.proof = unconfirmed.contains(finding.host) ? Proof::none : Proof::direct;
    } else {
      finding.kind = FindingKind::missing_nic;
      finding.part = PartKind::nic;
      finding.device = part.substr(colon + 1);
      const Strings& devices = lists.of(finding.host);
      if (const auto named = std::ranges::find(devices, finding.device); named != devices.end())
        finding.rail = static_cast<std::int32_t>(named - devices.begin());
    }
    describe_absence(finding, cause);
  }
  std::ranges::stable_sort(findings, natural_less, &Finding::host);
  return findings;
}

std::vector<Candidate> ports_for_ranks(const Inventory& host) {
  auto nics = host.nics;
  auto spare_ranks = host.ranks - std::ranges::count_if(nics, &Candidate::is_taken);
  for (Candidate& nic : nics) {
    if (!nic.problem.empty() && nic.rail >= 0 && spare_ranks-- > 0) nic.problem.clear();
  }
  return nics;
}

std::vector<Finding> find_down_ports(const std::vector<Inventory>& hosts,
                                     const std::vector<Endpoint>& endpoints,
                                     const RunSettings& run) {
  std::map<int, std::int64_t> up_on_rail;
  std::map<int, std::int64_t> down_on_rail;
  std::set<std::string> with_rank;
  for (const Endpoint& each : endpoints) {
    ++up_on_rail[each.rail];
    with_rank.insert(each.name());
  }
  std::vector<std::pair<const Inventory*, const Candidate*>> down;
  for (const Inventory& host : hosts) {
    if (run.nics && std::ranges::count_if(host.nics, &Candidate::is_taken) >= *run.nics) continue;
    for (const Candidate& nic : host.nics) {
      if (nic.problem.empty() || !up_on_rail.contains(nic.rail)) continue;
      // Its own rank reports it.
      if (with_rank.contains(host.host + ":" + nic.name)) continue;
      ++down_on_rail[nic.rail];
      if (!run.absent.contains(host.host + ":" + nic.name)) down.emplace_back(&host, &nic);
    }
  }
  std::vector<Finding> findings;
  findings.reserve(down.size());
  for (const auto& [host, nic] : down)
    findings.push_back(down_port(host->host, *nic, up_on_rail[nic->rail], down_on_rail[nic->rail]));
  return findings;
}

Strings excused_names(const EndpointTable& table, const RunSettings& run) {
  std::set<std::string> launched;
  for (Rank rank = 0; rank < table.size(); ++rank) launched.insert(table.info(rank).host);
  Strings names = run.exclude;
  for (const Finding& finding : find_absent(run))
    names.push_back(finding.host + (launched.contains(finding.host) ? ":" + finding.device : ""));
  return names;
}

void lay_out_what_is_left(const EndpointTable& table, Scenario& scenario) {
  try {
    lay_out_cases(table, scenario.cases);
  } catch (const InputError&) {
    if (scenario.run.absent.empty() && scenario.run.exclude.empty()) throw;
    for (Case& each : scenario.cases) {
      try {
        std::vector alone{each};
        lay_out_cases(table, alone);
        each = alone[0];
      } catch (const InputError& error) {
        each.skip_reason = std::string("with hosts or NICs absent or excluded, ") + error.what();
        each.unsupported = true;
      }
    }
    if (std::ranges::all_of(scenario.cases, &Case::skipped))
      throw RunError(scenario.cases[0].skip_reason);
  }
}

}  // namespace fabricmark
