#pragma once

#include "patterns/grid.hpp"

namespace fabricmark {

/// The ranks that `items` name, rising. An item is a rank, a range of ranks, HOST, HOST:DEVICE or
/// *:DEVICE, with ranges in the names. A name that matches nothing is an InputError.
Ranks select_endpoints(const Grid& grid, const Strings& items);

}  // namespace fabricmark
