#pragma once

// The settings that say what a run is held to, and how it looks for the part at fault.

#include "model/setting_origins.hpp"
#include "model/settings_fwd.hpp"
#include "settings/setting.hpp"

namespace fabricmark {

/// Of the run: the links, the topology and the preflight.
std::vector<Setting> cluster_settings();
/// Schedules, slices and victims.
std::vector<Setting> study_settings();
std::vector<Setting> expect_settings();

/// A number that may carry the unit that its kind stands for. Throws an InputError without a place.
double parse_figure(Kind kind, std::string_view text);

/// Throws an InputError for a value that its kind alone does not rule out.
void check_verdict_settings(const RunSettings& run, const SettingOrigins& origins);
void check_verdict_settings(const WorkloadSettings& settings, const SettingOrigins& origins);

}  // namespace fabricmark
