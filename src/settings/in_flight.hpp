#pragma once

// The messages that a workload has under way at once, against the length of its window.

#include <optional>

#include "model/settings_fwd.hpp"
#include "settings/conflict.hpp"

namespace fabricmark {

/// Whether every queue pair or socket is kept busy with messages that count only when they are
/// whole, and that it must finish after the window.
bool finishes_its_messages(const WindowSettings& window, const WorkloadSettings& settings);

/// Refuses a window in which no link could carry one message on each of a flow's queue pairs.
std::optional<SettingConflict> check_in_flight(const WindowSettings& window,
                                               const WorkloadSettings& settings);

}  // namespace fabricmark
