#pragma once

// The counters of a subnet's ports. They are never reset, so only a difference means anything.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/clock.hpp"
#include "discovery/subnet.hpp"

namespace fabricmark {

struct PortCount {
  std::uint64_t value{};
  /// A counter stops at its largest value, and then shows nothing more.
  bool saturated{};
};

/// A counter is empty if the port lacks it, or did not answer for it.
struct PortCounts {
  std::optional<PortCount> symbol_errors{};
  std::optional<PortCount> receive_errors{};
  std::optional<PortCount> remote_physical_errors{};
  std::optional<PortCount> link_downed{};
  std::optional<PortCount> link_recoveries{};
  std::optional<PortCount> integrity_errors{};
  std::optional<PortCount> buffer_overruns{};
  std::optional<PortCount> transmit_discards{};
  /// This counts the port's own ticks.
  std::optional<PortCount> transmit_wait{};
  /// These two are in bytes, although the port counts words of four.
  std::optional<PortCount> transmitted_bytes{};
  std::optional<PortCount> received_bytes{};
  std::optional<PortCount> transmitted_packets{};
  std::optional<PortCount> received_packets{};
  /// Blocks that FEC mended, blocks that it could not, and the symbols that Reed-Solomon FEC
  /// mended.
  std::optional<PortCount> fec_corrected_blocks{};
  std::optional<PortCount> fec_uncorrectable_blocks{};
  std::optional<PortCount> fec_corrected_symbols{};
};

/// A link that is `inactive` has trained, but the subnet manager has not let it carry data.
enum class SubnetPortState : std::int8_t { unknown, down, inactive, active };

struct PortReading {
  /// The switch's name in the map; empty for an adapter's port.
  std::string switch_name{};
  /// The switch's node GUID or the adapter's port GUID, as `id` in the map.
  std::string id{};
  std::int32_t port{};
  /// When the error counters were read, by this host's `wall_now`; empty if the port is unread.
  std::optional<Nanos> time{};
  PortCounts counts{};
  SubnetPortState state{};
  /// These are empty unless the link is up.
  std::optional<std::int32_t> lanes{};
  std::string speed{};
  std::optional<double> gbps{};

  static auto members(auto& self) {
    return std::tie(self.switch_name, self.id, self.port, self.time, self.counts, self.state,
                    self.lanes, self.speed, self.gbps);
  }
};

struct SubnetCounters {
  std::optional<SubnetRefusal> refusal{};
  /// One for each cabled switch port and each adapter port of the map, in an order that depends
  /// only on the map. With a refusal, all are unread.
  std::vector<PortReading> ports{};

  static auto members(auto& self) { return std::tie(self.refusal, self.ports); }
};

/// Reads the ports of the map's nodes that have a GUID and a LID. Each node is asked for its GUID
/// first, so one of another subnet, or one whose LID has changed, is unread.
SubnetCounters read_port_counters(const std::string& device, int port, const FabricMap& map,
                                  const KeepAlive& keep_alive);

}  // namespace fabricmark
