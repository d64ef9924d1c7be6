#pragma once

#include "model/fabric_map.hpp"
#include "model/reroutes.hpp"

namespace fabricmark {

/// Returns the rows of one reading: how the tables of `now` differ from those of `stored` after the
/// `earlier` readings. After a resume, `now` may have other cables and LIDs. An entry that no
/// longer means what it does in `stored` has no port, like one that could not be read.
std::vector<RerouteRecord> find_reroutes(const FabricMap& stored,
                                         const std::vector<RerouteRecord>& earlier,
                                         const FabricMap& now, std::int32_t window);

}  // namespace fabricmark
