#pragma once

#include "model/fabric_map.hpp"

namespace fabricmark {

/// Adds a later launch's NICs to the map that a run began with. Their ranks must be rows of the
/// file.
void join_launch_map(FabricMap launch, FabricMap& stored);

}  // namespace fabricmark
