#pragma once

#include "results/tally.hpp"

namespace fabricmark {

/// Where a workload's messages were lost. What neither the target's socket nor its NIC owns up to
/// is put down to the network, which includes the sender's own queues.
struct LossSources {
  /// Only UDP counts the drops of a socket.
  std::optional<WideCount> socket;
  /// If no counter was read, this is nullopt and `network` includes the NIC's drops.
  std::optional<WideCount> nic;
  WideCount network = 0;
};

/// Returns nullopt unless the workload counts loss.
std::optional<LossSources> find_loss_sources(const CaseTally& tally, const WorkloadTally& workload,
                                             const RunHeader& header);

}  // namespace fabricmark
