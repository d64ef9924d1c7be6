// The part of the settings table that concerns GPUs, and what goes with what.
#pragma once

#include <optional>
#include "model/settings_fwd.hpp"
#include "settings/conflict.hpp"
#include "settings/setting.hpp"

namespace fabricmark {

std::vector<Setting> gpu_settings();

/// It shapes flows in a way that this workload's GPU transport has no use for.
bool is_idle_on_gpus(const Setting& setting, const WorkloadSettings& workload);

std::optional<SettingConflict> check_gpu_settings(const Workload& workload);

}  // namespace fabricmark
