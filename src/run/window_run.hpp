#pragma once

#include "cluster/clock_model.hpp"
#include "model/settings_fwd.hpp"
#include "run/core_plan.hpp"
#include "run/recorder.hpp"
#include "traffic/engine.hpp"

namespace fabricmark {

/// What lasts from one window to the next on a rank.
struct Session {
  Messenger& messenger;
  const Placement& placement;
  CorePlan& cores;
  Nanos rank_timeout;
  /// Only on rank 0.
  Recorder* recorder;
  ClockModel clock{};
};

/// Takes one window from connecting to saving. Every rank must call it. Throws an AgreedError if
/// any rank was asked to stop.
void run_window(Session& session, const Case& current, WindowKey key);

}  // namespace fabricmark
