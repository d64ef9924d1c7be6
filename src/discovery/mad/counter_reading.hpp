#pragma once

#include <vector>

#include "discovery/mad/queries.hpp"
#include "discovery/mapped_nodes.hpp"

namespace fabricmark {

/// Fills in `unread_ports(nodes)`.
std::vector<PortReading> read_counters_of(const std::vector<MappedNode>& nodes, MadAsker& subnet,
                                          MadAsker& performance);

}  // namespace fabricmark
