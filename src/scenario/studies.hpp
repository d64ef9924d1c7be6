#pragma once

// The cases that a scenario implies without listing them.

#include "model/case.hpp"
#include "scenario/draft.hpp"

namespace fabricmark {

/// The tests of reachability, which address hosts as the first test of `draft` does.
Draft reachability_draft(const Draft& draft, Transport transport);

/// Whether the setting bears on a preflight.
bool concerns_preflight(const Setting& setting);

/// Puts a case of the victims alone before each that has congestors beside them. Cases that differ
/// only in their congestors share one. Returns notes on victims that have none.
Strings add_baselines(std::vector<Case>& cases);

}  // namespace fabricmark
