#pragma once

#include "model/run_record.hpp"
#include "model/settings_fwd.hpp"

namespace fabricmark {

/// Two lines, server first, with which perftest or iperf3 send the same traffic from one endpoint
/// to the other. They use `key` if it has ports. Empty if they cannot.
std::string reproduction(const WorkloadSettings& asked, const Endpoint& from, const Endpoint& to,
                         PathKey key);

}  // namespace fabricmark
