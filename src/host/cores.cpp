#include "host/cores.hpp"

#include <fmt/core.h>
#include <numa.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <map>

#include "base/error.hpp"
#include "base/owned.hpp"
#include "base/ranges.hpp"

namespace fabricmark {
namespace {

using CoreMask = Owned<bitmask, numa_bitmask_free>;

Cores read_cores(const Sysfs& sysfs, const std::string& path) {
  try {
    return expand_numbers(sysfs.text(path).value_or(""));
  } catch (const InputError&) {
    return {};
  }
}

Cores cores_of_node(const Sysfs& sysfs, int node) {
  return read_cores(sysfs, fmt::format("devices/system/node/node{}/cpulist", node));
}

/// Core 0 takes most of a host's housekeeping, so it comes after the other first threads.
Cores best_first(const Sysfs& sysfs, Cores cores) {
  std::map<int, std::ptrdiff_t> thread_number;
  for (const int core : cores) {
    const auto siblings = read_cores(
        sysfs, fmt::format("devices/system/cpu/cpu{}/topology/thread_siblings_list", core));
    thread_number[core] =
        std::count_if(siblings.begin(), siblings.end(), [&](int s) { return s < core; });
  }
  const auto order = [&](int core) { return std::tuple(thread_number[core], core == 0, core); };
  std::sort(cores.begin(), cores.end(), [&](int a, int b) { return order(a) < order(b); });
  return cores;
}

Cores cores_of_process(pid_t process) {
  const CoreMask mask(numa_allocate_cpumask());
  Cores cores;
  if (numa_sched_getaffinity(process, mask.get()) < 0) return cores;
  for (unsigned core = 0; core < mask->size; ++core) {
    if (numa_bitmask_isbitset(mask.get(), core) != 0) cores.push_back(static_cast<int>(core));
  }
  return cores;
}

bool bound_by_mpirun_default() {
  // OMPI_COMMAND is another program's name when a wrapper, such as numactl, came between.
  return !environment("OMPI_MCA_orte_bound_at_launch").empty() &&
         environment("OMPI_COMMAND") == program_invocation_short_name &&
         environment("OMPI_MCA_hwloc_base_binding_policy").empty() &&
         environment("OMPI_MCA_hwloc_base_cpu_list").empty() &&
         environment("OMPI_MCA_hwloc_base_cpu_set").empty() &&
         environment("OMPI_MCA_orte_rankfile").empty() &&
         lower_case(environment("OMPI_MCA_rmaps_base_mapping_policy")).find("pe=") ==
             std::string::npos;
}

}  // namespace

std::optional<int> node_of(const Sysfs& sysfs, const Cores& cores) {
  for (const int node : read_cores(sysfs, "devices/system/node/online")) {
    const auto local = cores_of_node(sysfs, node);
    const auto is_local = [&](int core) {
      return std::binary_search(local.begin(), local.end(), core);
    };
    if (std::all_of(cores.begin(), cores.end(), is_local)) return node;
  }
  return std::nullopt;
}

CoreWish wish_for_cores(const Sysfs& sysfs, std::optional<int> nic_node, const Cores& allowed) {
  const auto anywhere = [&](const std::string& reason, bool far) {
    return CoreWish{best_first(sysfs, allowed), std::nullopt, reason, far};
  };
  if (!nic_node) return anywhere("the NIC names no NUMA node", false);
  const auto local = cores_of_node(sysfs, *nic_node);
  if (local.empty())
    return anywhere(fmt::format("the NIC's node {} has no cores", *nic_node), false);
  Cores near;
  std::set_intersection(allowed.begin(), allowed.end(), local.begin(), local.end(),
                        std::back_inserter(near));
  if (near.empty())
    return anywhere(fmt::format("bound away from the NIC's node {}", *nic_node), true);
  return {best_first(sysfs, near), nic_node, "the NIC's node", false};
}

CoreShare deal_cores(const std::vector<Cores>& wishes, std::size_t self) {
  std::map<int, std::size_t> owners;
  std::vector<Cores> hands(wishes.size());
  for (bool dealt = true; dealt;) {
    dealt = false;
    for (std::size_t rank = 0; rank < wishes.size(); ++rank) {
      for (const int core : wishes[rank]) {
        if (!owners.emplace(core, rank).second) continue;
        hands[rank].push_back(core);
        dealt = true;
        break;
      }
    }
  }
  // A rank that got nothing runs on all that it wished for, and so shares with their owners.
  for (std::size_t rank = 0; rank < wishes.size(); ++rank) {
    const auto is_mine = [&](int core) { return rank == self || owners.at(core) == self; };
    if (hands[rank].empty() && std::any_of(wishes[rank].begin(), wishes[rank].end(), is_mine)) {
      return {wishes[self], true};
    }
  }
  return {hands[self], false};
}

Cores allowed_cores() {
  auto own = cores_of_process(0);
  if (own.empty()) throw RunError("cannot read this rank's core binding: " + errno_text(errno));
  if (!bound_by_mpirun_default()) return own;
  auto launchers = cores_of_process(getppid());
  return std::includes(launchers.begin(), launchers.end(), own.begin(), own.end()) ? launchers
                                                                                   : own;
}

void pin_thread(const Cores& cores) {
  const CoreMask mask(numa_allocate_cpumask());
  for (const int core : cores) numa_bitmask_setbit(mask.get(), core);
  numa_sched_setaffinity(0, mask.get());
  const auto asked = fold_numbers(cores);
  // A cpuset clips the request without an error.
  if (const auto granted = fold_numbers(cores_of_process(0)); granted != asked) {
    throw RunError(
        fmt::format("asked for cores {} and got {}; give the job its cores, and launch with mpirun "
                    "--bind-to none or srun --cpu-bind=none",
                    asked, granted));
  }
}

void prefer_memory_node(int node) {
  if (numa_available() >= 0 && numa_bitmask_isbitset(numa_all_nodes_ptr, node) != 0) {
    numa_set_preferred(node);
  }
}

}  // namespace fabricmark
