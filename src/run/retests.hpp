#pragma once

#include "model/settings_fwd.hpp"
#include "window/window_run.hpp"

namespace fabricmark {

// Every rank must call these.

/// Leaves out of a case the parts that earlier cases have accused, unless no traffic would be left.
FlowChoice choose_flows(RankSession& session, const Case& current, std::int32_t case_id,
                        bool accepts);

/// After a case's last window, or any of a soak, runs the traces and windows that blame asks for.
void run_retests(RankSession& session, const Case& current, std::int32_t case_id,
                 std::int32_t& windows_run);

}  // namespace fabricmark
