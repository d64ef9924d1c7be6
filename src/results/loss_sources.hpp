#pragma once

#include "results/tally.hpp"

namespace fabricmark {

/// Where a workload's messages were lost. What neither the target's socket nor its NIC owns up to
/// is put down to the network, which includes the sender's own queues.
struct LossSources {
  /// Nullopt outside UDP.
  std::optional<WideCount> socket;
  /// Nullopt if no counter was read; `network` then includes it.
  std::optional<WideCount> nic;
  WideCount network = 0;
};

/// Nullopt unless the workload counts loss.
std::optional<LossSources> find_loss_sources(const CaseTally& tally, const WorkloadTally& workload,
                                             const RunHeader& header);

}  // namespace fabricmark
