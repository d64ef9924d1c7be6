// These functions find a NIC's GPU, and what the two can do together.
#pragma once

#include "host/nic_choice.hpp"
#include "model/evidence.hpp"
#include "model/settings_fwd.hpp"

namespace fabricmark {

/// Gives each NIC of a host's ranks its GPU, or the reason why there is none. `names` are empty, or
/// those that the user gave at `place`, one for each NIC.
void assign_gpus(std::vector<ChosenNic>& nics, const Strings& names = {},
                 const std::string& place = "gpus");

/// Fills in what an endpoint's record says of its GPU, if it has one.
void describe_gpu(const ChosenNic& nic, Endpoint& endpoint);

/// Returns the GPU libraries' versions and NCCL's variables. The caller fills in the host.
std::vector<EnvironmentRecord> gpu_environment(bool with_nccl);

/// Says whether the workload's transport, on this NIC, may be able to use a GPU's buffers.
bool can_reach_gpu(const WorkloadSettings& settings, const ChosenNic& nic);

/// Throws a RunError unless the NIC and its GPU can do their part in the workload.
void check_gpu_workload(const WorkloadSettings& settings, const ChosenNic& nic);

/// Whether GPUDirect RDMA would work on one NIC.
struct GpuReadiness {
  /// This is the paired GPU's PCI address, or empty if there is no GPU.
  std::string gpu;
  std::string name;
  /// This says how the two are joined, as `gpu_pairing` in Endpoint does.
  std::string pairing;
  /// It shares the host's memory, so that `memory: pinned` is the best that it can do.
  bool integrated{};
  /// A trial registered its memory by data_direct, dmabuf_pcie, dmabuf or peermem.
  std::string registration;
  /// If the trial failed, this has the cause and what to install.
  std::string problem;
};

/// Makes the trial, and never throws. A NIC that has no GPU yet is paired with its nearest.
GpuReadiness gpu_readiness(const ChosenNic& nic);

}  // namespace fabricmark
