#pragma once

#include "results/tally.hpp"

namespace fabricmark {

/// Fills in where a workload's messages were lost. What neither the target's host nor its NIC
/// counted is put down to the network, which includes the sender's own queues. If no counter was
/// read, `nic_drops` stays null and `network_drops` includes them.
void summarise_losses(const CaseTally& tally, const WorkloadTally& workload,
                      const RunHeader& header, WorkloadFigures& figures);

}  // namespace fabricmark
