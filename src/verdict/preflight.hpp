#pragma once

#include "model/run_record.hpp"
#include "model/settings_fwd.hpp"

namespace fabricmark {

/// Checks each endpoint and host of `header`, and fills in its `checks`. Without a preflight, only
/// what the scenario states is checked. `findings` has the hosts and NICs that are absent, and
/// gains what the checks find.
void run_checks(const Scenario& scenario, RunHeader& header, std::vector<Finding>& findings);

}  // namespace fabricmark
