#pragma once

#include <cstdint>

#include "discovery/port_counters.hpp"
#include "fabric/link_rate.hpp"

namespace fabricmark {

/// What a port says of its link.
struct PortInfo {
  const std::uint8_t* info{};
  /// The PortInfo that has its capabilities: that of a switch's port 0, or else its own.
  const std::uint8_t* capabilities{};
  /// Mellanox's extended PortInfo, which alone tells FDR10 from QDR; null if it was not read.
  const std::uint8_t* mellanox{};

  bool is_link_up() const;
  SubnetPortState state() const;
  /// Whether it has the attribute PortInfoExtended, which names the FEC.
  bool has_extended_info() const;
  /// The active width and speed. They are empty unless the link is up.
  LinkRate rate() const;
  /// Adds the best that this port and `peer` have both enabled.
  LinkRate rate_with(const PortInfo& peer) const;
};

}  // namespace fabricmark
