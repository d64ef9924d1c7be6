#pragma once

#include "window/window_run.hpp"

namespace fabricmark {

/// Finds the route of each lane of the window that has just run, and records what the trunks
/// carried. Every rank must call it, once its engines are closed. `window` counts only on rank 0.
void record_trunk_loads(RankSession& session, const Case& current, const WindowRecord& window);

}  // namespace fabricmark
