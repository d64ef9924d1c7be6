#pragma once

#include "base/text.hpp"
#include "model/fabric_map.hpp"

namespace fabricmark {

/// Maps the name of each switch of `plan` to its name in `found`, where it is there. Switches are
/// identified by id, by name in its usual variants, or else by most of what is cabled to them. No
/// two get the same name.
StringMap match_switches(const FabricMap& found, const FabricMap& plan);

/// What was found, with the plan's switches, NICs and cables wherever nothing was found. Both maps
/// should have been through `match_nics`, and the result keeps their ranks.
FabricMap completed_by(const FabricMap& found, const FabricMap& plan);

}  // namespace fabricmark
