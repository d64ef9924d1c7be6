#pragma once

// Which cores and which memory a rank uses.

#include "host/binding.hpp"

namespace fabricmark {

/// The settings that say where one rank is to run.
struct CoreRequest {
  /// auto, off, far or a node's number.
  std::string numa = "auto";
  /// Empty unless the user listed some.
  Cores cores{};

  bool operator<(const CoreRequest& other) const {
    return std::tie(numa, cores) < std::tie(other.numa, other.cores);
  }
};

/// The cores that a rank would like, before it shares them with the other ranks of its machine.
struct CorePreference {
  /// Best first: near the NIC, and one thread of every physical core before any second thread.
  Cores cores;
  /// Where its buffers are to be.
  std::optional<int> numa_node;
  std::string reason;
  /// If not, its threads may run on all of `cores`, and its memory is left to the kernel.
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

/// Deals out the machine's cores, given the wishes of all its ranks, and returns one rank's.
CoreShare deal_cores(const std::vector<Cores>& preferences, std::size_t self);

/// Whether a rank's first core, or a memory policy that it inherited, keeps it off its NIC's node.
bool is_far(const Sysfs& sysfs, std::optional<int> nic_node, const Cores& cores,
            const Binding& binding);

/// The node of all these cores, if they share one and the system can tell.
std::optional<int> node_of(const Sysfs& sysfs, Cores cores);

/// The other NUMA nodes hold the memory of GPUs or of expansion cards.
std::vector<int> nodes_with_cores(const Sysfs& sysfs);

}  // namespace fabricmark
