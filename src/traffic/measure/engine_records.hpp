#pragma once

#include "traffic/worker/worker_lanes.hpp"

namespace fabricmark {

/// Merges the statistics of an engine's workers, once they have ended.
EngineRecords engine_records_of(const std::deque<WorkerLanes>& workers, const Protocol& protocol,
                                const EngineSetup& setup);

/// Adds a histogram's figures and buckets, unless it is empty.
void add_latency_rows(EngineRecords& records, const LatencyKey& key, const Histogram& histogram);

}  // namespace fabricmark
