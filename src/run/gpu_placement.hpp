// A run's GPUs: which rank takes which, and whether they can run a workload.
#pragma once

#include "model/settings_fwd.hpp"
#include "run/placement.hpp"

namespace fabricmark {

/// Only if the scenario needs GPUs, or has a preflight: gives `nic` its own. `neighbours` have the
/// device and rail of each of the host's ranks, of which it is at `position`. Returns facts about
/// the host, and adds to `notes`.
std::vector<EnvironmentRecord> claim_gpu(const HostNics& host, const std::vector<Seat>& neighbours,
                                         int position, const Scenario& scenario, ChosenNic& nic,
                                         Strings& notes);

/// For the preflight: facts on whether this NIC can register its GPU's memory.
std::vector<EnvironmentRecord> try_gpudirect(const ChosenNic& nic);

/// Throws unless this rank can do its part in a workload that needs GPUs, and its groups are sound.
void check_gpus(const Placement& placement, Rank self, const Workload& workload);

/// Throws if this rank is in two of a case's communicators, which NCCL may deadlock.
void check_communicators(const Placement& placement, Rank self, const Case& each);

}  // namespace fabricmark
