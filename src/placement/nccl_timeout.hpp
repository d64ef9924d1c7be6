#pragma once

#include "base/clock.hpp"
#include "model/settings_fwd.hpp"

namespace fabricmark {

/// The NCCL_IB_TIMEOUT with which a queue pair's `retries` end within `flow_timeout`.
int nccl_ib_timeout(Nanos flow_timeout, std::int64_t retries);

/// Sets it for the scenario's NCCL tests, unless the user has, so that NCCL names a dead peer
/// before we abort it. NCCL reads it once in a process, so the shortest `flow_timeout` decides.
void fit_nccl_timeout(const Scenario& scenario);

}  // namespace fabricmark
