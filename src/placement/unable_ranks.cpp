#include "placement/unable_ranks.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "cluster/collectives.hpp"
#include "host/bus_gpus.hpp"
#include "model/scenario.hpp"
#include "output/gpu_check_text.hpp"
#include "patterns/group_map.hpp"
#include "placement/gpu_placement.hpp"

namespace fabricmark {
namespace {

struct GpuRefusal {
  Inability inability;
  GpuProspect prospect{};

  static auto members(auto& self) { return std::tie(self.inability, self.prospect); }
};

std::vector<GpuRefusal> own_refusals(Messenger& messenger, const Placement& placement,
                                     const std::vector<Case>& cases) {
  const Rank self = messenger.rank();
  const bool has_gpus = !gpus_on_bus(Sysfs()).empty();
  std::vector<GpuRefusal> refusals;
  for (std::size_t index = 0; index < cases.size(); ++index) {
    if (!needs_gpu(cases[index])) continue;
    for (const Workload& workload : cases[index].workloads) {
      try {
        check_own_gpu(placement, self, workload);
      } catch (const RunError& error) {
        refusals.push_back({{index, self, error.what()},
                            gpu_prospect(placement, self, workload.settings, has_gpus)});
        break;
      }
    }
    messenger.tend();
  }
  return refusals;
}

bool workload_has_traffic(const Grid& grid, const Workload& workload,
                          const std::vector<int>& groups) {
  if (runs_on_gpus(workload.settings.transport))
    return !GroupMap(grid, workload, 0, groups).groups().empty();
  for (std::int64_t round = rounds_of(grid, workload) - 1; round >= 0; --round) {
    const FlowMap flows(grid, workload, round, groups);
    for (Rank src = 0; src < grid.size(); ++src) {
      if (!flows.targets(src).empty()) return true;
    }
  }
  return false;
}

/// `optional` excuses only what a machine was never built for, and the others lack too.
bool is_a_finding(GpuProspect prospect, const Case& each, const RunSettings& run) {
  if (prospect == GpuProspect::yields) return false;
  if (!each.window.optional) return true;
  return run.gpu_count != 0 && (prospect == GpuProspect::should_work || !each.unable.empty());
}

}  // namespace

std::vector<int> without_unable(std::vector<int> groups, const Case& each, const Grid& grid) {
  if (!each.unable.empty()) groups.resize(grid.size());
  for (const Rank rank : each.unable) groups[rank] = -1;
  return groups;
}

bool has_traffic(const Grid& grid, const Case& each, const std::vector<int>& groups) {
  return std::ranges::all_of(
      each.workloads, [&](const Workload& one) { return workload_has_traffic(grid, one, groups); });
}

std::vector<Inability> find_unable(Messenger& messenger, const Placement& placement,
                                   Scenario& scenario) {
  auto& cases = scenario.cases;
  std::vector<GpuRefusal> refusals;
  agree(messenger, [&] { refusals = own_refusals(messenger, placement, cases); });
  refusals = gather(messenger, std::move(refusals));

  const Grid& grid = *placement.grid;
  std::vector<Ranks> unable;
  agree_with_root(messenger, [&] {
    for (const auto& [inability, prospect] : refusals)
      cases[inability.case_id].unable.push_back(inability.rank);
    for (const Case& each : cases) {
      const bool runs =
          !each.unable.empty() && has_traffic(grid, each, without_unable({}, each, grid));
      unable.push_back(runs ? each.unable : Ranks());
      messenger.tend();
    }
  });
  unable = broadcast(messenger, unable);
  for (std::size_t index = 0; index < cases.size(); ++index) cases[index].unable = unable[index];

  std::vector<Inability> inabilities;
  for (const auto& [inability, prospect] : refusals) {
    if (is_a_finding(prospect, cases[inability.case_id], scenario.run))
      inabilities.push_back(inability);
  }
  return inabilities;
}

void add_missed_tests(const std::vector<Inability>& inabilities, const Scenario& scenario,
                      const RunHeader& header, std::vector<Finding>& findings) {
  // The cluster's findings have no host.
  std::set<std::string> named;
  for (const Finding& each : findings) {
    if (is_about_gpus(each.kind) || (!each.host.empty() && each.accuses())) named.insert(each.host);
  }
  std::map<std::string, const Inability*> by_host;
  for (const Inability& each : inabilities) {
    const std::string& host = header.endpoints.at(each.rank).host;
    if (!named.contains(host) && !named.contains("")) by_host.emplace(host, &each);
  }
  const bool everywhere =
      by_host.size() > 1 && std::ranges::all_of(header.endpoints, [&](const Endpoint& each) {
        return by_host.contains(each.host);
      });
  const Dossier dossier(header);
  for (const auto& [host, inability] : by_host) {
    const Case& missed = scenario.cases[inability->case_id];
    const CheckWords words =
        describe_missed_gpu_test(missed.test, inability->cause, everywhere ? host : "");
    Finding& finding = findings.emplace_back(
        Finding{.kind = FindingKind::unusable_gpu,
                .direction = Direction::both,
                .evidence = words.found,
                .next_step = words.fix,
                .severity = missed.window.optional ? Verdict::warn : Verdict::fail,
                .part = everywhere ? PartKind::cluster : PartKind::host,
                .found_utc = header.info.started_utc,
                .proof = Proof::none});
    if (everywhere) return;
    dossier.describe(header.endpoints[inability->rank], finding);
  }
}

}  // namespace fabricmark
