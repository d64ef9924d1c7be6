#pragma once

// What topology files say, in the same terms for every format, and the steps from that to a map.

#include "fabric/link_rate.hpp"
#include "fabric/topology/run_nic.hpp"
#include "model/fabric_map.hpp"

namespace fabricmark {

/// What is `other` is no part of the fabric, such as a patch panel or a management switch.
enum class EndKind : std::int8_t { unknown, host, fabric_switch, other };

/// A dump's host may be known only by a label beside it or by its file, and then lack its domain.
enum class NameSource : std::int8_t { content, label, file };

/// One end of a cable. What the file does not say is empty.
struct CableEnd {
  std::string name;
  /// On a host this is the device, and an end without one stands for all its NICs.
  std::string port{};
  EndKind kind{};
  /// LLDP's capabilities only suggest a kind, since a host may bridge or route too.
  EndKind likely_kind{};
  std::string address{};
  /// This is a GUID, or else a chassis ID.
  std::string id{};
  std::string mac{};
  std::string description{};
  std::optional<std::int32_t> lid{};
  std::optional<std::int32_t> adapter_port{};
  std::optional<std::int32_t> port_count{};
  std::optional<std::int32_t> subnet{};
  Routing routing{};
  /// The end is a neighbour in another device's LLDP output.
  bool is_heard_only{};

  NameSource name_source{};

  std::string text() const { return port.empty() ? name : name + ":" + port; }
  bool is_host() const { return kind == EndKind::host; }
  bool is_switch() const { return kind == EndKind::fabric_switch; }
};

/// A cable as one line lists it. Another may list it again, from either end.
struct ListedCable {
  CableEnd one;
  CableEnd other;
  /// The place is written PATH:LINE.
  std::string place{};
  LinkRate rate{};
  /// Other cables may have the same ports, as where one row stands for a range of hosts.
  bool shares_ports{};
  /// Only a trace showed it, so its addresses tell it from others between the same switches.
  bool traced{};
  /// The files are numbered as they are joined.
  int file{};
};

struct Wiring {
  std::vector<ListedCable> cables{};
  /// These switches are named apart from any cable.
  std::vector<CableEnd> switches{};
  /// What the user should know about how it was read.
  Strings notes{};

  /// Adds what another file says.
  void append(Wiring more);
};

/// Lists each cable of a map once, with the NIC first.
Wiring wiring_of(const FabricMap& map, const std::string& place = "");

// The steps come in this order. Their notes begin with `source`, and the names of `run` must
// include its hosts.

/// Decides for each end whether it is a host or a switch.
void decide_kinds(Wiring& wiring, const RunHosts& run, const std::string& source);
/// Drops the cables of management networks, and those that end on no switch.
void keep_fabric_cables(Wiring& wiring, const RunHosts& run, const std::string& source);
/// Gives each switch one name that no other has. Throws an InputError with the place.
void name_switches(Wiring& wiring, const std::string& source);
/// Merges the cables that are listed several times. Throws an InputError with the place of a
/// contradiction.
FabricMap map_of(const Wiring& wiring, const RunHosts& run);

/// Writes a few of the names for a note, with ranges.
std::string some_names(const Strings& names);

}  // namespace fabricmark
