#pragma once

#include <functional>

#include "model/run_record.hpp"
#include "model/settings_fwd.hpp"

namespace fabricmark {

/// Returns the value that a rank used for a setting, or nothing if that is not known.
using EffectiveValues = std::function<std::string(Rank, const std::string&)>;

/// Makes two commands, server first, with which perftest or iperf3 send the traffic of a case's
/// only workload from one endpoint to the other. They have the values that those two used, and
/// `key` if it has ports. The result is empty if neither tool can.
std::string reproduction(const Case& asked, const EffectiveValues& effective, const Endpoint& from,
                         const Endpoint& to, PathKey key);

}  // namespace fabricmark
