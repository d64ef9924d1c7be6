#pragma once

#include "host/nic_choice.hpp"
#include "model/settings_fwd.hpp"

namespace fabricmark {

/// Throws Unsupported if this NIC lacks what the workload needs, and another Error if it cannot be
/// used at all.
void check_verbs(const WindowSettings& window, const Workload& workload, const ChosenNic& nic);

}  // namespace fabricmark
