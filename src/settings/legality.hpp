// Which settings go together.
#pragma once

#include <vector>

#include "model/settings_fwd.hpp"
#include "model/workload_settings.hpp"

namespace fabricmark {

/// Throws an InputError if `cores` and a NUMA setting both say where to run.
void check_placement(const WindowSettings& window, const SettingOrigins& origins);
/// Throws an InputError for a limit that no result could meet.
void check_limits(const LimitSettings& limits, const SettingOrigins& origins);
/// Throws an InputError for a `size` that only a job can have.
void check_size(const WorkloadSettings& settings, const SettingOrigins& origins);

/// Whether every queue pair or socket is kept busy with messages that count only when they are
/// whole, and that it must finish after the window.
bool finishes_its_messages(const WindowSettings& window, const WorkloadSettings& settings);

/// Makes a window open-ended if all of `jobs`, one for each workload, are set.
void fit_window_to_jobs(WindowSettings& window, const std::vector<const JobSettings*>& jobs,
                        bool is_duration_given);
void fit_window_to_jobs(Case& each, bool is_duration_given);

/// Gives `op` and `size` the defaults that depend on other settings. A case `is_of_processing` if
/// it, or one that it is compared with, has a `process`.
void fit_defaults(WorkloadSettings& settings, const SettingOrigins& origins, bool is_of_processing);

/// Says why no NIC could run the case, with place and remedy, or nothing if it is legal.
std::string why_illegal(const Case& each);

}  // namespace fabricmark
