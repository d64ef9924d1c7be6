#pragma once

#include "cluster/clock_model.hpp"
#include "cluster/collectives.hpp"
#include "cluster/stop_signal.hpp"
#include "model/settings_fwd.hpp"
#include "run/core_plan.hpp"
#include "run/recorder.hpp"
#include "traffic/engine.hpp"

namespace fabricmark {

/// A signal asked some rank to stop.
class Stopped : public AgreedError {
 public:
  explicit Stopped(int signal) : AgreedError(ExitStatus::could_not_run, describe_stop(signal)) {}
};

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

/// Takes one window from connecting to saving. Every rank must call it. Throws Stopped if
/// any rank was asked to stop.
void run_window(Session& session, const Case& current, WindowKey key);

}  // namespace fabricmark
