#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "discovery/port_counters.hpp"

namespace fabricmark {

/// A switch or an adapter's port, as a map has it. An unknown GUID or LID is 0.
struct MappedNode {
  /// It is empty for an adapter.
  std::string switch_name;
  std::string id;
  std::uint64_t guid{};
  int lid{};
  /// The speed of each cabled port, by its number.
  std::map<int, std::string> speeds{};

  bool is_switch() const { return !switch_name.empty(); }
};

/// Lists the map's switches in their order, and then the adapters that have a GUID.
std::vector<MappedNode> mapped_nodes(const FabricMap& map);

/// Returns an empty reading for each cabled port, in the nodes' order.
std::vector<PortReading> unread_ports(const std::vector<MappedNode>& nodes);

}  // namespace fabricmark
