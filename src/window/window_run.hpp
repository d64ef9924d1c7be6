#pragma once

// This folder runs one window on every rank: it connects the flows, starts them at an agreed
// instant, samples counters beside them, and sends the rows to rank 0. It also traces routes.

#include "cluster/clock_model.hpp"
#include "cluster/collectives.hpp"
#include "cluster/stop_signal.hpp"
#include "model/case.hpp"
#include "placement/core_plan.hpp"
#include "scenario/job_maker.hpp"
#include "traffic/engine.hpp"
#include "window/row_sink.hpp"
#include "window/tracing.hpp"

namespace fabricmark {

/// A signal asked some rank to stop.
class Stopped : public AgreedError {
 public:
  explicit Stopped(int signal) : AgreedError(ExitStatus::could_not_run, describe_stop(signal)) {}
};

/// Which window of the run this is, and what it is for.
struct WindowKey {
  std::int32_t window{};
  std::int32_t case_id{};
  std::int32_t repeat{};
  std::int32_t round{};
  bool trial{};
  bool retest{};
  /// Another window of its soak is to come, for which its load may be held.
  bool is_followed{};
};

class Load;

/// What lasts from one window to the next on a rank.
struct RankSession {
  Messenger& messenger;
  const Placement& placement;
  CorePlan& cores;
  Nanos rank_timeout;
  /// Takes the rows of the present window. It is null on all ranks but 0.
  RowSink* sink = nullptr;
  ClockModel clock{};
  TraceCache traces{};
  /// How often the port's link had gone down when its counters were last read.
  CounterValues link_downs{};
  /// Only rank 0 makes whole jobs.
  JobMaker* jobs = nullptr;
  /// This is the traffic that goes on between two windows of a soak.
  std::shared_ptr<Load> held_load{};
  /// What befell a held load before it was ended. The soak's next window records it.
  std::vector<EventRecord> between_windows{};
};

/// How a window departs from its case's pattern. Every rank must give the same.
struct WindowOverrides {
  /// If there are any, these are the flows, and each key with ports is pinned. The case must have
  /// one workload with one queue pair or socket for each flow, and no endpoint may appear twice.
  std::vector<KeyedPath> exact{};
  /// Each rank's group. Traffic and collectives stay inside a group, and -1 takes no part.
  std::vector<int> groups{};

  static auto members(auto& self) { return std::tie(self.exact, self.groups); }
};

/// Takes one window from connecting to saving. Every rank must call it. Throws Stopped if a rank is
/// asked to stop while traffic runs.
void run_window(RankSession& session, const Case& current, WindowKey key,
                const WindowOverrides& asked);

/// Makes the fabric quiet, if a soak's traffic is still running. Every rank must call it.
void end_held_load(RankSession& session);

}  // namespace fabricmark
