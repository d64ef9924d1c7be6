#include "host/cores.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/error.hpp"
#include "base/ranges.hpp"

namespace fabricmark {
namespace {

constexpr const char* online_nodes = "devices/system/node/online";
constexpr const char* unbind = "launch with mpirun --bind-to none or srun --cpu-bind=none";

Cores cores_of_node(const Sysfs& sysfs, int node) {
  return sysfs.numbers(fmt::format("devices/system/node/node{}/cpulist", node));
}

Cores in_both(const Cores& some, const Cores& others) {
  Cores both;
  std::ranges::set_intersection(some, others, std::back_inserter(both));
  return both;
}

/// Core 0 takes most of a host's housekeeping, so it comes after the other first threads.
Cores best_first(const Sysfs& sysfs, Cores cores) {
  std::map<int, std::ptrdiff_t> thread_number;
  for (const int core : cores) {
    const auto siblings =
        sysfs.numbers(fmt::format("devices/system/cpu/cpu{}/topology/thread_siblings_list", core));
    thread_number[core] =
        std::count_if(siblings.begin(), siblings.end(), [&](int s) { return s < core; });
  }
  const auto order = [&](int core) { return std::tuple(thread_number[core], core == 0, core); };
  std::sort(cores.begin(), cores.end(), [&](int a, int b) { return order(a) < order(b); });
  return cores;
}

/// Nodes of GPU memory are further still, but have no cores.
int farthest_node(const Sysfs& sysfs, std::optional<int> nic_node) {
  if (!nic_node)
    throw InputError("the NIC names no NUMA node, so none is far from it; give a node");
  const auto nodes = sysfs.numbers(online_nodes);
  const auto distances = split(
      sysfs.text(fmt::format("devices/system/node/node{}/distance", *nic_node)).value_or(""), ' ');
  std::optional<int> farthest;
  std::int64_t longest = 0;
  for (std::size_t index = 0; index < std::min(nodes.size(), distances.size()); ++index) {
    const auto distance = whole_number(distances[index]).value_or(0);
    if (nodes[index] == *nic_node || distance <= longest ||
        cores_of_node(sysfs, nodes[index]).empty()) {
      continue;
    }
    farthest = nodes[index];
    longest = distance;
  }
  if (!farthest) throw InputError("no other NUMA node than the NIC's has cores, so none is far");
  return *farthest;
}

CorePreference on_node(const Sysfs& sysfs, int node, const Binding& binding, const char* reason) {
  const auto local = cores_of_node(sysfs, node);
  if (local.empty()) {
    const auto nodes = nodes_with_cores(sysfs);
    throw InputError(fmt::format("this host has no NUMA node {} with cores; choose from {}", node,
                                 nodes.empty() ? "none" : fold_numbers(nodes)));
  }
  const auto cores = in_both(binding.allowed, local);
  if (cores.empty()) {
    throw InputError(fmt::format("the rank is held to cores {} by {}, and none is on node {}; {}",
                                 fold_numbers(binding.allowed), binding.describe(), node, unbind));
  }
  if (!binding.memory_nodes.empty() && binding.memory_nodes != std::vector{node}) {
    throw InputError(
        fmt::format("the rank has a memory policy for node {}, not {}; launch it without numactl",
                    fold_numbers(binding.memory_nodes), node));
  }
  return {cores, node, reason};
}

CorePreference on_listed_cores(const Cores& cores, const Binding& binding) {
  if (in_both(cores, binding.allowed) == cores) return {cores, std::nullopt, "cores were listed"};
  throw InputError(fmt::format(
      "the rank may use cores {}, not all of {}; choose among those{}",
      fold_numbers(binding.allowed), fold_numbers(cores),
      binding.holder.empty() ? "" : fmt::format(", or undo {}: {}", binding.holder, unbind)));
}

CorePreference near_nic(const Sysfs& sysfs, std::optional<int> nic_node, const Binding& binding) {
  const auto anywhere = [&](const std::string& reason) {
    return CorePreference{binding.allowed, std::nullopt, reason};
  };
  if (!nic_node) return anywhere("the NIC names no NUMA node");
  const auto local = cores_of_node(sysfs, *nic_node);
  if (local.empty()) return anywhere(fmt::format("the NIC's node {} has no cores", *nic_node));
  const auto near = in_both(binding.allowed, local);
  if (near.empty()) return anywhere(fmt::format("bound away from the NIC's node {}", *nic_node));
  return {near, nic_node, "the NIC's node"};
}

CorePreference choose(const Sysfs& sysfs, std::optional<int> nic_node, const Binding& binding,
                      const CoreRequest& request) {
  if (!request.cores.empty()) return on_listed_cores(request.cores, binding);
  switch (request.numa.rule) {
    case NumaRule::off: return {binding.original, std::nullopt, "numa is off", false};
    case NumaRule::far:
      return on_node(sysfs, farthest_node(sysfs, nic_node), binding, "farthest from the NIC");
    case NumaRule::named: return on_node(sysfs, request.numa.node, binding, "numa named it");
    case NumaRule::automatic: break;
  }
  return near_nic(sysfs, nic_node, binding);
}

}  // namespace

std::vector<int> nodes_with_cores(const Sysfs& sysfs) {
  auto nodes = sysfs.numbers(online_nodes);
  std::erase_if(nodes, [&](int node) { return cores_of_node(sysfs, node).empty(); });
  return nodes;
}

std::optional<int> node_of(const Sysfs& sysfs, Cores cores) {
  std::sort(cores.begin(), cores.end());
  for (const int node : sysfs.numbers(online_nodes)) {
    if (std::ranges::includes(cores_of_node(sysfs, node), cores)) return node;
  }
  return std::nullopt;
}

CorePreference core_preference(const Sysfs& sysfs, std::optional<int> nic_node,
                               const Binding& binding, const CoreRequest& request) {
  CorePreference preference = choose(sysfs, nic_node, binding, request);
  if (const auto& nodes = binding.memory_nodes; !nodes.empty()) {
    const auto only = nodes.size() == 1 ? std::optional(nodes[0]) : std::nullopt;
    if (preference.numa_node != only || !only) preference.reason = "an inherited memory policy";
    preference.numa_node = only;
  }
  preference.cores = best_first(sysfs, preference.cores);
  const auto near = nic_node ? cores_of_node(sysfs, *nic_node) : Cores();
  std::stable_partition(preference.cores.begin(), preference.cores.end(),
                        [&](int core) { return std::ranges::binary_search(near, core); });
  return preference;
}

bool is_far(const Sysfs& sysfs, std::optional<int> nic_node, const Cores& cores,
            const Binding& binding) {
  const auto near = nic_node ? cores_of_node(sysfs, *nic_node) : Cores();
  if (near.empty()) return false;
  return !std::ranges::binary_search(near, cores.at(0)) ||
         (!binding.memory_nodes.empty() && binding.memory_nodes != std::vector{*nic_node});
}

CoreShare deal_cores(const std::vector<Cores>& preferences, std::size_t self) {
  std::map<int, std::size_t> owners;
  std::vector<Cores> shares(preferences.size());
  for (bool dealt = true; dealt;) {
    dealt = false;
    for (std::size_t rank = 0; rank < preferences.size(); ++rank) {
      for (const int core : preferences[rank]) {
        if (!owners.emplace(core, rank).second) continue;
        shares[rank].push_back(core);
        dealt = true;
        break;
      }
    }
  }
  // A rank that got nothing runs on all its preferred cores, and so shares with their owners.
  for (std::size_t rank = 0; rank < preferences.size(); ++rank) {
    const auto is_mine = [&](int core) { return rank == self || owners.at(core) == self; };
    if (shares[rank].empty() &&
        std::any_of(preferences[rank].begin(), preferences[rank].end(), is_mine)) {
      return {preferences[self], true};
    }
  }
  return {shares[self], false};
}

}  // namespace fabricmark
