// How deep the queues of a verbs workload are. docs/measurement.md has the reasons.
#pragma once

#include "model/settings_fwd.hpp"
#include "traffic/worker/worker_lanes.hpp"
#include "transport/verbs/device.hpp"
#include "transport/verbs/worker_queues.hpp"

namespace fabricmark {

/// Under validation each receive has a slot of its own. A worker posts fewer to stay within this.
inline constexpr std::int64_t receive_memory = 16 * mebibyte;

ibv_qp_type pair_type(Transport transport);
int deepest_queue(const RdmaPort& port);

/// Returns the size of the largest message, which in a job is a whole chunk.
std::int64_t largest_request(const WorkloadSettings& settings);
/// Returns the largest write or send that is to travel inside its request, or zero.
std::int64_t inline_bytes(const WorkloadSettings& settings);
/// Returns where a receive's payload starts. Over UD it begins with room for a routing header.
std::int64_t receive_offset(const WorkloadSettings& settings);
/// Returns the length of a receive on the lanes of a worker in that role.
std::int64_t receive_room(const Protocol& protocol, const WorkloadSettings& settings, Role role);
/// Returns the requests that one operation takes in the send queue.
inline std::int64_t requests_per_operation(const Protocol& protocol) {
  return !protocol.job && protocol.any(&MessageSpec::noticed) ? 2 : 1;
}

/// Returns the queues that a worker asks for.
QueueShape shape_for(const WorkerLanes& worker, const EngineSetup& setup, const Protocol& protocol,
                     const RdmaPort& port, const Device::Abilities& abilities);

/// Says whether what arrives is checked or processed, so that each receive needs a slot of its own.
bool reads_arrivals(const WorkloadSettings& settings);

}  // namespace fabricmark
