#pragma once

// The settings about which hosts run, how they are started, and how a run is continued.

#include "settings/setting.hpp"

namespace fabricmark {

std::vector<Setting> launch_settings();
std::vector<Setting> soak_settings();

}  // namespace fabricmark
