#pragma once

// The switches of a fabric, the NICs and cables on them, and their forwarding tables, as a file or
// a discovery gave them. Each record is a table of the result file.

#include <vector>

#include "model/endpoint.hpp"

namespace fabricmark {

/// How a switch chooses a packet's port.
enum class Routing : std::int8_t { unknown, by_table, adaptive };
constexpr auto names_of(Routing) {
  return std::to_array<std::string_view>({"unknown", "by_table", "adaptive"});
}

/// The columns that say how a link has trained.
template <class R>
constexpr auto link_rate_columns() {
  return std::tuple{
      column("lanes", &R::lanes, "", "the link's width"),
      column("speed", &R::speed, "", "the name of one lane's speed on InfiniBand, such as HDR"),
      column("gbps", &R::gbps, "Gb/s", "the link's nominal rate"),
      column("enabled_lanes", &R::enabled_lanes, "", "the most lanes that both ends have enabled"),
      column("enabled_speed", &R::enabled_speed, "", "the highest speed that both have enabled")};
}

struct SwitchRecord {
  std::string name;
  std::string id{};
  std::string description{};
  std::optional<std::int32_t> subnet{};
  std::optional<std::int32_t> lid{};
  std::optional<std::int32_t> ports{};
  std::optional<std::int32_t> tier{};
  Routing routing{};
  /// Only its neighbours' LLDP output shows it, so it may have more cables. This is not stored.
  bool is_heard_only{};

  static constexpr const char* table = "fabric/switches";
  static constexpr int since = 4;
  static constexpr auto columns() {
    using R = SwitchRecord;
    return std::tuple{
        column("name", &R::name, "", "the name that the other tables use; no two are alike"),
        column("id", &R::id, "", "its node GUID, or the chassis ID that LLDP gives"),
        column("description", &R::description, "", "what it says of itself"),
        column("subnet", &R::subnet, "", "its InfiniBand subnet, from 0"),
        column("lid", &R::lid, "", "InfiniBand local identifier"),
        column("ports", &R::ports, "", "how many ports it has"),
        column("tier", &R::tier, "", "1 for a leaf, 2 for a spine, and so on"),
        column("routing", &R::routing, "", "how it chooses a packet's port")};
  }
};

/// A port of a NIC, and its cable to a switch. The NIC need not be in the run.
struct NicPortRecord {
  std::string host;
  std::string device{};
  std::string switch_name{};
  std::string switch_port{};
  std::string id{};
  std::string description{};
  std::string address{};
  std::optional<std::int32_t> port{};
  std::optional<std::int32_t> lid{};
  std::optional<std::int32_t> lanes{};
  std::string speed{};
  std::optional<double> gbps{};
  std::optional<std::int32_t> enabled_lanes{};
  std::string enabled_speed{};
  std::optional<Rank> rank{};

  static constexpr const char* table = "fabric/nics";
  static constexpr int since = 4;
  static constexpr auto columns() {
    using R = NicPortRecord;
    return std::tuple_cat(
        std::tuple{
            column("host", &R::host, "", "its host; empty if nothing names it"),
            column("device", &R::device, "", "the NIC; empty if the row stands for the whole host"),
            column("switch", &R::switch_name, "", "the switch that it is cabled to"),
            column("switch_port", &R::switch_port, "", "the port of that switch, where known"),
            column("id", &R::id, "", "its port GUID or MAC address"),
            column("description", &R::description, "", "what it says of itself"),
            column("address", &R::address, "", "its IP address, if given"),
            column("port", &R::port, "", "which port of an InfiniBand adapter it is"),
            column("lid", &R::lid, "", "InfiniBand local identifier")},
        link_rate_columns<R>(),
        std::tuple{column("rank", &R::rank, "", "its first row in `endpoints`, if it has one")});
  }
};

/// One direction of a cable between two switches.
struct CableRecord {
  std::string from;
  std::string port;
  std::string address;
  std::string to;
  std::string to_port;
  std::string to_address;
  std::optional<std::int32_t> lanes{};
  std::string speed{};
  std::optional<double> gbps{};
  std::optional<std::int32_t> enabled_lanes{};
  std::string enabled_speed{};
  bool traced{};

  static constexpr const char* table = "fabric/cables";
  static constexpr int since = 4;
  static constexpr auto columns() {
    using R = CableRecord;
    return std::tuple_cat(
        std::tuple{column("from", &R::from, "", "the sending switch; each direction has a row"),
                   column("port", &R::port, "",
                          "its port; a row with neither port may stand for several cables"),
                   column("address", &R::address, "", "that port's IP address, if given"),
                   column("to", &R::to, "", "the receiving switch"),
                   column("to_port", &R::to_port, "", "its port"),
                   column("to_address", &R::to_address, "", "that port's IP address, if given")},
        link_rate_columns<R>(),
        std::tuple{column("traced", &R::traced, "",
                          "only traces showed it, so there may be others that they missed")});
  }
};

/// The destinations that an InfiniBand switch sends out of one port.
struct ForwardingRecord {
  std::string switch_name;
  std::int32_t port{};
  std::string lids;

  static constexpr const char* table = "fabric/forwarding";
  static constexpr int since = 4;
  static constexpr auto columns() {
    using R = ForwardingRecord;
    return std::tuple{column("switch", &R::switch_name, "", "the switch"),
                      column("port", &R::port, "", "the port by which the packets leave"),
                      column("lids", &R::lids, "", "their destinations, as in 3,7-9")};
  }
};

/// Every switch that another table names is among `switches`. A GUID is written as 0x and 16 digits
/// in lower case, a MAC address in lower case with colons, and an InfiniBand port as its number.
struct FabricMap {
  std::vector<SwitchRecord> switches{};
  std::vector<NicPortRecord> nics{};
  std::vector<CableRecord> cables{};
  std::vector<ForwardingRecord> forwarding{};

  bool is_empty() const { return switches.empty(); }

  static auto members(auto& self) {
    return std::tie(self.switches, self.nics, self.cables, self.forwarding);
  }
};

}  // namespace fabricmark
