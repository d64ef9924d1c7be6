#pragma once

#include "fabric/topology/run_nic.hpp"
#include "model/fabric_map.hpp"

namespace fabricmark {

/// For each NIC of some list, its position in a map's `nics`, if it has one.
using NicRows = std::vector<std::optional<std::size_t>>;

/// Finds the run's NICs in a map: by GUID or MAC address, or else by host and either name of the
/// device, by address, or by host alone. Each row that is found gets the first rank of its NIC, and
/// the run's names of host and device. A row for a whole host is replaced by one for each of its
/// NICs, so rows may move. Ranks that share a NIC share a row.
NicRows match_nics(FabricMap& map, const std::vector<RunNic>& nics, const HostNames& names = {});

/// For each NIC of `plan`, its row in `found`: by rank, by id, or by host and device. A row for a
/// whole host has none.
NicRows pair_nics(const FabricMap& found, const FabricMap& plan);

}  // namespace fabricmark
