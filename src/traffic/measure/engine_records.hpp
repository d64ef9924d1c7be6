#pragma once

#include "traffic/worker/worker_lanes.hpp"

namespace fabricmark {

/// Merges the ledgers of an engine's workers, once they have ended.
Details details_of(const std::deque<Team>& teams, const Protocol& protocol,
                   const EngineSetup& setup);

/// Adds its figures and buckets, unless it is empty.
void add_latency_rows(Details& details, const LatencyKey& key, const Histogram& histogram);

}  // namespace fabricmark
