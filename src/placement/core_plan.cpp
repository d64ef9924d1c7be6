#include "placement/core_plan.hpp"

#include <fmt/core.h>

#include "base/ranges.hpp"
#include "cluster/collectives.hpp"
#include "patterns/flow_map.hpp"
#include "settings/setting.hpp"

namespace fabricmark {
namespace {

/// The name of a setting that chooses a NUMA node, and its value.
using NumaSetting = std::pair<std::string, NumaChoice>;

/// Returns the setting that decides this rank's node.
NumaSetting numa_of(const Case& current, const EndpointTable& table, Rank self) {
  const WindowSettings& window = current.window;
  NumaSetting both{"numa", window.numa};
  if (!window.src_numa && !window.dst_numa) return both;
  const auto src = window.src_numa ? NumaSetting{"src_numa", *window.src_numa} : both;
  const auto dst = window.dst_numa ? NumaSetting{"dst_numa", *window.dst_numa} : both;
  bool initiates = false;
  bool is_target = false;
  for (const Workload& workload : current.workloads) {
    for (std::int64_t round = 0; round < current.rounds && !(initiates && is_target); ++round) {
      const FlowMap flows(table, workload, round);
      initiates = initiates || !flows.targets(self).empty();
      is_target = is_target || !flows.sources(self).empty();
    }
  }
  if (initiates && is_target && src.second != dst.second) {
    throw InputError(fmt::format(
        "{}: the rank is both an initiator and a target, and cannot be at {} and at {}; set numa "
        "instead, or use a one-way pattern",
        current.workloads[0].origins.of(src == both ? dst.first : src.first), src.second.text(),
        dst.second.text()));
  }
  return initiates ? src : is_target ? dst : both;
}

}  // namespace

const CorePreference& CorePlan::preference_of(const Case& current) {
  const auto [setting, numa] = numa_of(current, *placement_.table, messenger_.rank());
  const CoreList& listed = current.window.cores;
  const CoreRequest request{numa, cores_in(listed)};
  if (!preferences_.contains(request)) {
    preferences_[request] =
        at_place(current.workloads[0].origins.of(listed.empty() ? setting : "cores"), [&] {
          return core_preference(Sysfs(), placement_.nic.slot().numa_node, placement_.binding,
                                 request);
        });
  }
  return preferences_.at(request);
}

void CorePlan::check(const Case& current) { preference_of(current); }

CoreAssignment CorePlan::share(const CorePreference& preference, bool listed) {
  const Rank self = messenger_.rank();
  std::map<Rank, Bytes> outgoing;
  for (const Rank rank : placement_.on_machine) {
    if (rank != self) outgoing[rank] = pack(preference.cores);
  }
  auto incoming = messenger_.exchange(std::move(outgoing));
  incoming[self] = pack(preference.cores);
  std::vector<Cores> preferences;
  preferences.reserve(incoming.size());
  for (const auto& [rank, bytes] : incoming) preferences.push_back(unpack<Cores>(bytes));

  const Sysfs sysfs;
  CoreAssignment made{deal_cores(preferences, std::distance(incoming.begin(), incoming.find(self))),
                      preference.pinned, preference.cores};
  const Cores& cores = preference.pinned ? made.share.cores : preference.cores;
  made.record = {.rank = self,
                 .numa_node = preference.numa_node,
                 .cores = fold_numbers(cores),
                 .reason = preference.reason,
                 .far = is_far(sysfs, placement_.nic.slot().numa_node, cores, placement_.binding)};
  if (!preference.numa_node && preference.pinned && placement_.binding.memory_nodes.empty())
    made.record.numa_node = node_of(sysfs, listed ? Cores{cores[0]} : cores);
  return made;
}

const CoreAssignment& CorePlan::apply(const Case& current) {
  const CorePreference& preference = preference_of(current);
  if (any_rank(messenger_, std::exchange(preference_, &preference) != &preference))
    assignment_ = share(preference, !current.window.cores.empty());
  pin_thread(assignment_.pinned ? assignment_.share.cores : assignment_.roaming);
  if (placement_.binding.memory_nodes.empty()) prefer_memory_node(assignment_.record.numa_node);
  assignment_.record.page_node = node_of_new_page();
  return assignment_;
}

void describe_cores(Messenger& messenger, CorePlan& plan, const Case& first, Placement& placement) {
  const auto records = gather(messenger, std::vector{plan.apply(first).record});
  if (messenger.rank() != 0) return;
  const WindowSettings& window = first.window;
  const bool asked = std::ranges::any_of(window.numa_rules(), [](NumaRule rule) {
    return rule == NumaRule::far || rule == NumaRule::named;
  });
  std::map<std::string, Strings> far_hosts;
  for (const PlacementRecord& record : records) {
    Endpoint& endpoint = placement.endpoints[record.rank];
    endpoint.numa_node = record.numa_node;
    endpoint.cores = record.cores;
    endpoint.placement = record.reason;
    if (record.far && !asked) far_hosts[endpoint.binding].push_back(endpoint.host);
  }
  for (const auto& [binding, hosts] : far_hosts) {
    const auto cause = window.cores.empty()
                           ? fmt::format(
                                 ", being bound ({}); give the job cores there, and launch it with "
                                 "mpirun --bind-to none or srun --cpu-bind=none, without numactl",
                                 binding)
                           : "; add some of that node's to cores";
    placement.warnings.push_back(fmt::format("{} on {} cannot run on their NIC's NUMA node{}",
                                             counted(std::ssize(hosts), "rank"), fold_names(hosts),
                                             cause));
  }
}

}  // namespace fabricmark
