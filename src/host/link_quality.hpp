#pragma once

// What a NIC knows of its own link: errors, FEC counts, and its module's light.

#include "host/counters.hpp"
#include "host/ethtool_netlink.hpp"

namespace fabricmark {

struct LinkQuality {
  std::vector<PortSample> ports{};
  std::vector<ModuleRecord> modules{};

  static auto members(auto& self) { return std::tie(self.ports, self.modules); }
};

/// Gives a sample for each physical port of the NIC; a virtual device has none. Of the names, only
/// `port` is filled in.
LinkQuality read_link_quality(const Sysfs& sysfs, const ChosenNic& nic, CounterSelection selection);

/// Makes the sample of an Ethernet port from its driver's statistics and its FEC counts.
PortSample ethernet_sample(const std::vector<std::pair<std::string, std::uint64_t>>& statistics,
                           const FecStatistics& fec);

}  // namespace fabricmark
