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
#include "transport/transport_info.hpp"

namespace fabricmark {
namespace {

struct GpuRefusal {
  UnableRank unable_rank;
  GpuAvailability availability{};

  static auto members(auto& self) { return std::tie(self.unable_rank, self.availability); }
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
                            gpu_availability(placement, self, workload.settings, has_gpus)});
        break;
      }
    }
    messenger.poll();
  }
  return refusals;
}

bool workload_has_traffic(const EndpointTable& table, const Workload& workload,
                          const std::vector<int>& groups) {
  if (!has_flows(workload.settings.transport))
    return !GroupMap(table, workload, 0, groups).groups().empty();
  for (std::int64_t round = rounds_of(table, workload) - 1; round >= 0; --round) {
    const FlowMap flows(table, workload, round, groups);
    for (Rank src = 0; src < table.size(); ++src) {
      if (!flows.targets(src).empty()) return true;
    }
  }
  return false;
}

/// `optional` excuses only what a machine was never built for, and the others lack too.
bool is_a_finding(GpuAvailability availability, const Case& each, const RunSettings& run) {
  if (availability == GpuAvailability::yields) return false;
  if (!each.window.optional) return true;
  return run.gpu_count != 0 &&
         (availability == GpuAvailability::should_work || !each.unable.empty());
}

}  // namespace

void decide_on_root(Messenger& messenger, std::vector<Case>& cases,
                    const std::function<void()>& decide) {
  agree_with_root(messenger, decide);
  const auto for_each_decision = [&](const auto& visit) {
    for (Case& each : cases) {
      std::apply([&](auto&... member) { (visit(member), ...); },
                 std::tie(each.rounds, each.unable, each.skip_reason, each.unsupported));
    }
  };
  Bytes decisions;
  for_each_decision([&](const auto& member) { wire::put(decisions, member); });
  decisions = broadcast_bytes(messenger, std::move(decisions));
  std::string_view unread = decisions;
  for_each_decision([&](auto& member) { wire::get(unread, member); });
}

std::vector<int> without_unable(std::vector<int> groups, const Case& each,
                                const EndpointTable& table) {
  if (!each.unable.empty()) groups.resize(table.size());
  for (const Rank rank : each.unable) groups[rank] = -1;
  return groups;
}

bool has_traffic(const EndpointTable& table, const Case& each, const std::vector<int>& groups) {
  return std::ranges::all_of(each.workloads, [&](const Workload& one) {
    return workload_has_traffic(table, one, groups);
  });
}

std::vector<UnableRank> find_unable(Messenger& messenger, const Placement& placement,
                                    Scenario& scenario) {
  auto& cases = scenario.cases;
  std::vector<GpuRefusal> refusals;
  agree(messenger, [&] { refusals = own_refusals(messenger, placement, cases); });
  refusals = gather(messenger, std::move(refusals));

  const EndpointTable& table = *placement.table;
  decide_on_root(messenger, cases, [&] {
    for (const auto& [unable_rank, availability] : refusals)
      cases[unable_rank.case_id].unable.push_back(unable_rank.rank);
    for (Case& each : cases) {
      if (!each.unable.empty() && !has_traffic(table, each, without_unable({}, each, table)))
        each.unable.clear();
      messenger.poll();
    }
  });

  std::vector<UnableRank> unable_ranks;
  for (const auto& [unable_rank, availability] : refusals) {
    if (is_a_finding(availability, cases[unable_rank.case_id], scenario.run))
      unable_ranks.push_back(unable_rank);
  }
  return unable_ranks;
}

void add_missed_tests(const std::vector<UnableRank>& unable_ranks, const Scenario& scenario,
                      const RunHeader& header, std::vector<Finding>& findings) {
  // The cluster's findings have no host.
  std::set<std::string> named;
  for (const Finding& each : findings) {
    if (info_of(each.kind).group == FindingGroup::gpus || (!each.host.empty() && each.accuses()))
      named.insert(each.host);
  }
  std::map<std::string, const UnableRank*> by_host;
  for (const UnableRank& each : unable_ranks) {
    const std::string& host = header.endpoints.at(each.rank).host;
    if (!named.contains(host) && !named.contains("")) by_host.emplace(host, &each);
  }
  const bool everywhere =
      by_host.size() > 1 && std::ranges::all_of(header.endpoints, [&](const Endpoint& each) {
        return by_host.contains(each.host);
      });
  const HostFacts host_facts(header);
  for (const auto& [host, unable_rank] : by_host) {
    const Case& missed = scenario.cases[unable_rank->case_id];
    const CheckWords words =
        describe_missed_gpu_test(missed.test, unable_rank->cause, everywhere ? host : "");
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
    host_facts.describe(header.endpoints[unable_rank->rank], finding);
  }
}

}  // namespace fabricmark
