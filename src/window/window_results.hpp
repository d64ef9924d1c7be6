#pragma once

#include "cluster/collectives.hpp"
#include "model/settings_fwd.hpp"
#include "window/local_workloads.hpp"

namespace fabricmark {

/// Passes every rank's rows to the sink on rank 0.
template <Tabular Record>
void record(RankSession& session, const std::vector<Record>& rows) {
  gather_in_pieces(session.messenger, rows,
                   [&](const std::vector<Record>& piece) { session.sink->add(piece); });
}

/// Joins the two ends of each flow, and records the flows, the causes of their failures and their
/// lanes. Returns when this rank's last flow ended, in seconds since the window opened.
double record_flows(RankSession& session, const std::vector<LocalWorkload>& workloads,
                    const Case& current, WindowKey key);

/// Records latencies, the counts of a mix, who was waited for, and a job's transfers. Returns when
/// the last of this rank's transfers ended, likewise. The window has `lasted` so long.
double record_engine_rows(RankSession& session, const std::vector<LocalWorkload>& workloads,
                          const Case& current, WindowKey key, Nanos lasted);

void record_workers(RankSession& session, const std::vector<LocalWorkload>& workloads,
                    WindowKey key);

/// Records what the engines chose, folded over the ranks.
void record_effective(RankSession& session, const std::vector<LocalWorkload>& workloads,
                      WindowKey key);

/// When the window was meant to be, on rank 0's clock, and what this rank knew before it.
struct AgreedStart {
  Nanos traffic_starts{};
  Nanos opens_by_wall_clock{};
  ClockReading reading;
};

/// What a rank's workers had to share their cores with.
enum class Crowding { nothing, main_thread, other_workers };

/// Records how each rank kept to the window. The result is whole only on rank 0.
WindowRecord record_timing(RankSession& session, const std::vector<LocalWorkload>& workloads,
                           const Case& current, WindowKey key, const AgreedStart& agreed_start,
                           Crowding crowding);

}  // namespace fabricmark
