#pragma once

// A map as a file that `parse_topology` reads again, without its forwarding tables, tiers and
// ranks.

#include "model/fabric_map.hpp"

namespace fabricmark {

std::string map_as_csv(const FabricMap& map);
std::string map_as_dot(const FabricMap& map);

}  // namespace fabricmark
