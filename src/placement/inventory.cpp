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

Strings excused_names(const EndpointTable& table, const RunSettings& run) {
  std::set<std::string> launched;
  for (Rank rank = 0; rank < table.size(); ++rank) launched.insert(table.info(rank).host);
  Strings names = run.exclude;
  for (const Finding& finding : find_absent(run))
    names.push_back(finding.host + (launched.contains(finding.host) ? ":" + finding.device : ""));
  return names;
}

void lay_out_what_is_left(const EndpointTable& table, Scenario& scenario, JobMaker& jobs,
                          bool is_retest) {
  const auto lay_out = [&](std::vector<Case>& cases) {
    lay_out_cases(table, cases);
    jobs.check(table, cases);
  };
  try {
    lay_out(scenario.cases);
  } catch (const InputError&) {
    if (!is_retest && scenario.run.absent.empty() && scenario.run.exclude.empty()) throw;
    for (Case& each : scenario.cases) {
      try {
        std::vector alone{each};
        lay_out(alone);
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
