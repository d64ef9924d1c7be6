#include "host/binding.hpp"

#include <fmt/core.h>
#include <numa.h>
#include <numaif.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <thread>

#include "base/error.hpp"
#include "base/owned.hpp"
#include "base/ranges.hpp"

namespace fabricmark {
namespace {

using Mask = Owned<bitmask, numa_bitmask_free>;

constexpr std::array mpirun_options{"OMPI_MCA_hwloc_base_binding_policy",
                                    "OMPI_MCA_hwloc_base_cpu_list", "OMPI_MCA_hwloc_base_cpu_set",
                                    "OMPI_MCA_orte_rankfile"};
constexpr std::array other_variables{"OMPI_MCA_orte_bound_at_launch",
                                     "OMPI_MCA_rmaps_base_mapping_policy",
                                     "OMPI_COMMAND",
                                     "OMPI_COMM_WORLD_SIZE",
                                     "OMPI_MCA_orte_launch",
                                     "SLURM_CPU_BIND_LIST"};

std::vector<int> members_of(const Mask& mask) {
  std::vector<int> members;
  for (unsigned bit = 0; bit < mask->size; ++bit) {
    if (numa_bitmask_isbitset(mask.get(), bit) != 0) members.push_back(static_cast<int>(bit));
  }
  return members;
}

Cores cores_of_process(pid_t process) {
  const Mask mask(numa_allocate_cpumask());
  return numa_sched_getaffinity(process, mask.get()) < 0 ? Cores() : members_of(mask);
}

/// The kernel clips a request for every core to the cpuset.
Cores permitted_cores() {
  Cores cores;
  std::thread([&] {
    const Mask all(numa_allocate_cpumask());
    numa_sched_setaffinity(0, numa_bitmask_setall(all.get()));
    cores = cores_of_process(0);
  }).join();
  return cores;
}

std::vector<int> nodes_of_memory_policy() {
  if (numa_available() < 0) return {};
  const Mask nodes(numa_allocate_nodemask());
  int mode = MPOL_DEFAULT;
  if (get_mempolicy(&mode, nodes->maskp, nodes->size + 1, nullptr, 0) != 0) return {};
  return members_of(nodes);
}

/// Isolated cores are in nobody's mask to begin with.
bool lacks_some(const Cores& cores, const Cores& all, const Cores& isolated) {
  return std::any_of(all.begin(), all.end(), [&](int core) {
    return !std::ranges::binary_search(cores, core) && !std::ranges::binary_search(isolated, core);
  });
}

/// `masks` is like 0x00FF,0xFF00.
bool lists_mask(const std::string& masks, const Cores& cores) {
  for (const auto& mask : split(lower_case(masks), ',')) {
    Cores listed;
    int core = 0;
    for (auto digit = mask.rbegin(); digit != mask.rend() && *digit != 'x'; ++digit) {
      const auto bits = std::string_view("0123456789abcdef").find(*digit);
      for (int bit = 0; bit < 4; ++bit, ++core) {
        if ((bits >> bit & 1) != 0) listed.push_back(core);
      }
    }
    if (listed == cores) return true;
  }
  return false;
}

}  // namespace

std::string Binding::describe() const {
  Strings parts;
  if (widened) parts.emplace_back("mpirun's default, undone");
  if (!holder.empty()) parts.push_back(holder);
  if (!memory_nodes.empty())
    parts.push_back("a memory policy for node " + fold_numbers(memory_nodes));
  return parts.empty() ? "none" : join(parts, "; ");
}

Binding interpret(const BindingFacts& facts) {
  const auto variable = [&](const char* name) {
    return facts.variables.contains(name) ? facts.variables.at(name) : "";
  };
  const auto is_set = [&](const char* name) { return !variable(name).empty(); };
  const bool by_mpirun = is_set("OMPI_MCA_orte_bound_at_launch");
  const bool by_option =
      std::ranges::any_of(mpirun_options, is_set) ||
      lower_case(variable("OMPI_MCA_rmaps_base_mapping_policy")).find("pe=") != std::string::npos;
  // OMPI_COMMAND is another program's name when a wrapper, such as numactl, came between.
  const bool wrapped = variable("OMPI_COMMAND") != facts.program;

  Binding binding{facts.own, facts.own};
  const bool by_default =
      by_mpirun && !by_option && !wrapped && std::ranges::includes(facts.parent, facts.own);
  if (by_default) binding.allowed = facts.parent;
  binding.widened = binding.allowed != binding.original;

  if (!lacks_some(binding.allowed, facts.permitted, facts.isolated)) {
    if (lacks_some(facts.permitted, facts.online, facts.isolated)) binding.holder = "a cpuset";
  } else if (by_mpirun && !by_default) {
    binding.holder = wrapped ? "mpirun, or a wrapper such as numactl" : "mpirun's options";
  } else if (lists_mask(variable("SLURM_CPU_BIND_LIST"), binding.allowed)) {
    binding.holder = "Slurm";
  } else if (is_set("OMPI_COMM_WORLD_SIZE") && !is_set("OMPI_MCA_orte_launch") &&
             binding.allowed != facts.parent) {
    // Open MPI 5 does not say whether it bound the rank.
    binding.holder = "mpirun, or a wrapper such as numactl";
  } else {
    binding.holder = "numactl or taskset";
  }
  return binding;
}

Binding read_binding() {
  const Sysfs sysfs;
  BindingFacts facts{cores_of_process(0),
                     cores_of_process(getppid()),
                     permitted_cores(),
                     sysfs.numbers("devices/system/cpu/online"),
                     sysfs.numbers("devices/system/cpu/isolated"),
                     program_invocation_short_name};
  if (facts.own.empty()) throw RunError("cannot read this rank's core binding");
  for (const char* name : mpirun_options) facts.variables[name] = environment(name);
  for (const char* name : other_variables) facts.variables[name] = environment(name);
  Binding binding = interpret(facts);
  binding.memory_nodes = nodes_of_memory_policy();
  return binding;
}

void pin_thread(const Cores& cores) {
  const Mask mask(numa_allocate_cpumask());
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

void prefer_memory_node(std::optional<int> node) {
  if (numa_available() < 0) return;
  // Where this is not allowed, pages still go to the node that first touches them.
  const Mask nodes(numa_allocate_nodemask());
  if (node) numa_bitmask_setbit(nodes.get(), *node);
  if (!node || set_mempolicy(MPOL_PREFERRED, nodes->maskp, nodes->size + 1) != 0)
    set_mempolicy(MPOL_DEFAULT, nullptr, 0);
}

std::optional<int> node_of_new_page() {
  void* page = mmap(nullptr, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (page == MAP_FAILED) return std::nullopt;
  const ScopeExit unmap([&] { munmap(page, 1); });
  *static_cast<volatile char*>(page) = 1;
  int node = 0;
  if (get_mempolicy(&node, nullptr, 0, page, MPOL_F_NODE | MPOL_F_ADDR) != 0) return std::nullopt;
  return node;
}

}  // namespace fabricmark
