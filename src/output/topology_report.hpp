#pragma once

// What `fabricmark topology` prints.

#include <cstdio>

#include "base/error.hpp"
#include "base/text.hpp"
#include "fabric/cabling/cabling_check.hpp"

namespace fabricmark {

enum class TopologyForm : std::int8_t { text, json, csv, dot };

/// The map must have its tiers. The status is `fail` if a finding fails, and else `could_not_run`
/// if a discovery was incomplete.
ExitStatus print_topology(std::FILE* out, TopologyForm form, const FabricMap& map,
                          const CablingCheck& check, const Strings& notes);

}  // namespace fabricmark
