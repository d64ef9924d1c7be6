#pragma once

#include "model/settings_fwd.hpp"
#include "model/window_settings.hpp"
#include "window/local_job.hpp"
#include "window/window_run.hpp"

namespace fabricmark {

/// One workload on this rank.
struct LocalWorkload {
  /// The flows that this rank initiates come first, and each half is sorted by peer. A job's ends
  /// for notices follow, in the same order.
  std::vector<FlowEnd> ends;
  /// The case's window, less the start delay. The engine refers to it.
  std::unique_ptr<const WindowSettings> window;
  Nanos start_delay{};
  /// This is empty unless the workload is a job.
  LocalJob job{};
  /// Whether the workload has few enough lanes for each to be recorded.
  bool keeps_paths{};
  /// The engine is null if this rank takes no part.
  std::unique_ptr<Engine> engine{};
};

/// Returns the workloads once they are connected, and ready to receive on every rank.
std::vector<LocalWorkload> connect_workloads(RankSession& session, const Case& current,
                                             WindowKey key, const WindowOverrides& choice);

/// For each workload and end, sends a message to the flow's other end and returns that end's.
std::vector<std::vector<Bytes>> swap_with_peers(
    Messenger& messenger, const std::vector<LocalWorkload>& workloads,
    const std::function<std::vector<Bytes>(const LocalWorkload&)>& say);

}  // namespace fabricmark
