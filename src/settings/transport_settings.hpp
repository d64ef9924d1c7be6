// The part of the settings table that tunes a transport.
#pragma once

#include <vector>
#include "settings/setting.hpp"

namespace fabricmark {

std::vector<Setting> verbs_settings();
std::vector<Setting> socket_settings();

}  // namespace fabricmark
