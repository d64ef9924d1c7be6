#pragma once

#include "model/settings_fwd.hpp"
#include "run/window_run.hpp"

namespace fabricmark {

/// After a case's last window, runs those that blame asks for. Every rank must call it.
void run_retests(Session& session, const Case& current, std::int32_t case_id,
                 std::int32_t& windows_run);

}  // namespace fabricmark
