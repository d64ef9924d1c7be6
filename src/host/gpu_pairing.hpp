// Which GPU goes with which NIC.
#pragma once

#include "host/nic_choice.hpp"

namespace fabricmark {

/// What joins a NIC to a GPU.
enum class Nearness : std::int8_t {
  data_direct,
  pcie_switch,
  host_bridge,
  numa_node,
  unknown,
  far
};

struct Pairing {
  /// The GPU's position in the list of GPUs.
  std::size_t gpu{};
  Nearness nearness{};
  /// No switch tells it from another GPU, so it was taken by the order of the addresses.
  bool by_order{};

  std::string describe() const;
};

/// Gives each of a host's `nics` one of `gpus`, which are PCI addresses. No GPU is taken twice
/// unless there are more NICs than GPUs, in the host or behind a PCIe switch.
std::vector<Pairing> pair_gpus(const Sysfs& sysfs, const std::vector<ChosenNic>& nics,
                               const Strings& gpus);

/// The GPU that the user names by its address or its place in `gpus`, if there is such a one.
std::optional<Pairing> pair_by_name(const Sysfs& sysfs, const ChosenNic& nic, const Strings& gpus,
                                    const std::string& name);

}  // namespace fabricmark
