#pragma once

// Which cores and which memory a rank uses.

#include <optional>
#include <string>
#include <vector>

#include "host/sysfs.hpp"

namespace fabricmark {

using Cores = std::vector<int>;

/// The cores that a rank would like, before it shares them with the other ranks of its machine.
struct CoreWish {
  /// Best first: one thread of every physical core before any second thread.
  Cores cores;
  std::optional<int> numa_node;
  std::string reason;
  /// The rank is held away from its NIC.
  bool far{};
};

CoreWish wish_for_cores(const Sysfs& sysfs, std::optional<int> nic_node, const Cores& allowed);

struct CoreShare {
  Cores cores;
  /// Other ranks run on them too.
  bool shared{};
};

/// Deals out the machine's cores, given the wishes of all its ranks, and returns one rank's.
CoreShare deal_cores(const std::vector<Cores>& wishes, std::size_t self);

/// The calling thread's cores; or mpirun's own, where it bound the rank only by default, since it
/// does so without regard to NICs. A binding that somebody chose is never widened.
Cores allowed_cores();

/// Pins the calling thread. Throws unless the kernel granted exactly these cores.
void pin_thread(const Cores& cores);

/// The calling thread, and those that it starts, allocate on `node` where they can.
void prefer_memory_node(int node);

/// The node of all these cores, if they share one and the system can tell.
std::optional<int> node_of(const Sysfs& sysfs, const Cores& cores);

}  // namespace fabricmark
