#pragma once

// The settings of a queue pair that the user left on auto.

#include "base/clock.hpp"
#include "model/settings_fwd.hpp"

namespace fabricmark {

/// Returns the exponent of the acknowledgement timeout.
int qp_timeout_of(const WorkloadSettings& settings, Nanos flow_timeout);

/// Says whether the ends negotiate enhanced connection options, which takes a second swap of
/// addresses.
bool negotiates_ece(const WorkloadSettings& settings);

}  // namespace fabricmark
