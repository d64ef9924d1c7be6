#pragma once

// The cases that a scenario implies without listing them.

#include "model/scenario.hpp"
#include "scenario/draft.hpp"

namespace fabricmark {

/// Puts the tests of reachability before the scenario's cases, or in their place.
void add_preflight(const Draft& draft, Transport automatic, Scenario& scenario);

/// Returns a text that is equal for two cases of one test with the same effective settings.
std::string identity_of(const Case& each);

/// Whether the setting bears on a preflight.
bool concerns_preflight(const Setting& setting);

/// Puts the cases that differ only in `process` side by side, behind one without it.
void add_unprocessed(std::vector<Case>& cases);

/// Puts a case of the victims alone before each that has congestors beside them. Cases that differ
/// only in their congestors share one. Returns notes on victims that have none.
Strings add_baselines(std::vector<Case>& cases);

/// Marks the neighbouring cases of a test that differ only in placement or `process` as arms of one
/// comparison.
void find_comparisons(std::vector<Case>& cases);

}  // namespace fabricmark
