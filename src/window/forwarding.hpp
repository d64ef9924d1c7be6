#pragma once

#include "placement/placement.hpp"

namespace fabricmark {

/// Has each subnet's forwarding tables read again. Every rank must call it. Rank 0 gets this
/// launch's map, with the tables of the switches that answered and no others.
FabricMap reread_forwarding(Messenger& messenger, const Placement& placement);

}  // namespace fabricmark
