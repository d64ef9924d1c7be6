// Which settings go together.
#pragma once

#include "model/settings_fwd.hpp"
#include "model/workload_settings.hpp"

namespace fabricmark {

/// Gives `op` and `size` the defaults that depend on other settings.
void fit_defaults(WorkloadSettings& settings, const SettingOrigins& origins);

/// Why no NIC could run the workload, with place and remedy; empty if it is legal.
std::string why_illegal(const WindowSettings& window, const Workload& workload);
std::string why_illegal_together(const std::vector<Workload>& workloads);

}  // namespace fabricmark
