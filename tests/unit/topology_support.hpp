#pragma once

// Topologies from texts, and their maps as lines that a test can compare.

#include "fabric/topology/topology.hpp"
#include "support.hpp"
#include "text/text_file.hpp"

namespace fabricmark {

inline TopologyReading topology_in(const std::string& text, const RunHosts& run = {},
                                   const std::string& path = "t") {
  return parse_topology({{path, plain_text(path, text)}}, run);
}

/// Gives SWITCH/PORT, or "none".
inline std::string switch_port_of(const std::string& text, const RunNic& nic) {
  const TopologyReading topology = topology_in(text, {{nic}});
  if (!topology.rows[0]) return "none";
  const NicPortRecord& row = topology.map.nics[*topology.rows[0]];
  return row.switch_name + "/" + row.switch_port;
}

/// Each line is "HOST:DEVICE SWITCH:PORT".
inline Strings nic_lines(const FabricMap& map) {
  Strings lines;
  lines.reserve(map.nics.size());
  for (const NicPortRecord& it : map.nics)
    lines.push_back(it.host + ":" + it.device + " " + it.switch_name + ":" + it.switch_port);
  return lines;
}

/// Each cable has one line, which begins with the lesser end.
inline Strings trunk_lines(const FabricMap& map) {
  Strings lines;
  for (const CableRecord& it : map.cables) {
    if (std::tie(it.from, it.port) < std::tie(it.to, it.to_port))
      lines.push_back(it.from + ":" + it.port + " " + it.to + ":" + it.to_port);
  }
  return lines;
}

}  // namespace fabricmark
