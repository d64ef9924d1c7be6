#pragma once

// The names that the descriptions of InfiniBand nodes hold.

#include <cstdint>
#include <map>

#include "fabric/infiniband/subnet_map.hpp"

namespace fabricmark {

/// Gives each switch a name that no other has, even if case is ignored.
std::map<std::uint64_t, std::string> name_switches(
    const std::map<std::uint64_t, SubnetSwitch>& switches);

/// Sets each NIC's host and device from its description and port, where these tell them.
void name_adapters(std::vector<NicPortRecord>& nics);

/// A switch with SHARP shows its aggregation node as an adapter on its last port.
bool is_aggregation_node(std::string_view description);

}  // namespace fabricmark
