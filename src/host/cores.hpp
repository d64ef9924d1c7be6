#pragma once

// Which cores and which memory a rank uses.

#include "host/binding.hpp"
#include "model/setting_values.hpp"

namespace fabricmark {

/// The settings that say where one rank is to run.
struct CoreRequest {
  NumaChoice numa{};
  /// The cores that the user listed, if any.
  Cores cores{};

  bool operator<(const CoreRequest& other) const {
    return std::tie(numa, cores) < std::tie(other.numa, other.cores);
  }
};

/// The cores that a rank would like, before it shares them with the other ranks of its machine.
struct CorePreference {
  /// The best cores come first: those near the NIC, and each physical core before any second
  /// thread.
  Cores cores;
  /// Where its buffers are to be.
  std::optional<int> numa_node;
  std::string reason;
  /// A rank that is not pinned may run on all of `cores`, and leaves its memory to the kernel.
  bool pinned = true;
};

/// Throws an InputError if this host, or the rank's binding, does not allow the request.
CorePreference core_preference(const Sysfs& sysfs, std::optional<int> nic_node,
                               const Binding& binding, const CoreRequest& request = {});

struct CoreShare {
  Cores cores;
  /// Other ranks run on them too.
  bool shared{};
};

/// Shares out the machine's cores round robin, by its ranks' preferences, and returns one rank's.
CoreShare deal_cores(const std::vector<Cores>& preferences, std::size_t self);

/// Whether a rank's first core, or a memory policy that it inherited, keeps it off its NIC's node.
bool is_far(const Sysfs& sysfs, std::optional<int> nic_node, const Cores& cores,
            const Binding& binding);

/// The node of all these cores, if they share one and the system can tell.
std::optional<int> node_of(const Sysfs& sysfs, Cores cores);

/// The NUMA nodes that have cores. The others hold the memory of GPUs or of expansion cards.
std::vector<int> nodes_with_cores(const Sysfs& sysfs);

}  // namespace fabricmark
