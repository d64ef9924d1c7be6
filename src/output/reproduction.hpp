#pragma once

#include "model/run_record.hpp"
#include "model/settings_fwd.hpp"

namespace fabricmark {

/// Two lines, server first, with which perftest or iperf3 send the same traffic from one endpoint
/// to the other. Empty if they cannot.
std::string reproduction(const WorkloadSettings& settings, const Endpoint& from,
                         const Endpoint& to);

}  // namespace fabricmark
