// A run's GPUs: which rank takes which, and whether they can run a workload.
#pragma once

#include <functional>

#include "model/settings_fwd.hpp"
#include "placement/placement.hpp"

namespace fabricmark {

/// Gives `nic` its GPU, if the scenario needs GPUs or has a preflight. `neighbours` have the
/// device and rail of each of the host's ranks, of which it is at `position`. Returns facts about
/// the host, and adds to `notes`.
std::vector<EnvironmentRecord> claim_gpu(const HostNics& host,
                                         const std::vector<EndpointInfo>& neighbours, int position,
                                         const Scenario& scenario, ChosenNic& nic, Strings& notes,
                                         const std::function<void()>& keep_alive);

/// Throws a RunError unless this rank can do its part in a workload that needs GPUs.
void check_own_gpu(const Placement& placement, Rank self, const Workload& workload);

/// Why a rank cannot do its part.
enum class GpuAvailability : std::int8_t {
  /// Its host has no GPU, or the workload needs RDMA or GPU memory that the host was built without.
  not_built_for_it,
  /// Its GPU admits one process, which is another rank.
  yields,
  should_work
};
GpuAvailability gpu_availability(const Placement& placement, Rank self,
                                 const WorkloadSettings& settings, bool bus_has_gpus);

/// Throws unless the groups of a workload on GPUs are sound.
void check_gpu_groups(const EndpointTable& table, const Workload& workload);

/// Throws if this rank is in two of a case's communicators, which NCCL may deadlock.
void check_communicators(const Placement& placement, Rank self, const Case& each);

/// The NCCL_IB_TIMEOUT with which a queue pair's `retries` end within `flow_timeout`.
int nccl_ib_timeout(Nanos flow_timeout, std::int64_t retries);

/// Sets it for the scenario's NCCL tests, unless the user has, so that NCCL names a dead peer
/// before we abort it. NCCL reads it once in a process, so the shortest `flow_timeout` decides.
void fit_nccl_timeout(const Scenario& scenario);

}  // namespace fabricmark
