#pragma once

#include "traffic/lanes.hpp"
#include "traffic/per_op/cycle_counter.hpp"
#include "traffic/per_op/pacer.hpp"
#include "traffic/per_op/protocol.hpp"

namespace fabricmark {

struct LanePlan {
  bool initiator{};
  Rank peer{};
  /// The lane belongs to this one of the worker's flows. A flow's lanes are neighbours.
  std::uint32_t flow{};
  MessageSequence messages;
  /// This seeds its arrivals and destinations.
  std::uint64_t seed{};
  /// This seeds its payloads.
  std::uint64_t key{};
  /// It makes at most this many operations.
  std::int64_t quota = INT64_MAX;
  /// The rate is zero in a closed loop.
  double operations_per_second{};
  /// It starts after this share of its first gap.
  double phase{};
  /// In lock-step without a flow back, the target's reply starts the next iteration.
  bool releases{};
  /// In a job it carries notices, and no data. Only the first lane of such an end is used.
  bool for_notices{};
  /// In a job, this target's lane must hear of notices, or of some chunks.
  bool listens{};

  std::uint64_t answer_key() const { return scramble(key); }
};

/// What one worker is to do in a workload that is not plain.
struct WorkerPlan {
  const Protocol& protocol;
  std::vector<LanePlan> lanes{};
  /// The most operations in flight on a lane, and on all lanes together if the protocol scatters.
  std::uint32_t depth = 1;
  std::uint32_t scattered_depth = 1;
  std::uint32_t batch = 1;
  Arrivals arrivals{};
  Bursts bursts{};
  Nanos reply_timeout{};
  std::int64_t iterations = INT64_MAX;
  bool flow_histograms{};
  /// A closed loop times its operations with this, if it has one.
  std::optional<CycleCounter> cycle_counter{};
  /// A worker with nothing to post polls up to this often before it reads the clock again.
  int polls_per_turn = 1;
  /// In a job no chunk is larger.
  std::uint32_t chunk_size{};
  /// In a job, the flows that have chunks to post share this many bytes in flight.
  std::int64_t bytes_in_flight = INT64_MAX;
};

}  // namespace fabricmark
