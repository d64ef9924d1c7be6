#pragma once

#include "host/rails.hpp"
#include "model/endpoint.hpp"
#include "model/findings.hpp"
#include "model/settings_fwd.hpp"

namespace fabricmark {

/// A launcher that was told the usual number of ranks has also started one for a port that is down.
/// That port is offered too, so that its rank can report it.
std::vector<Candidate> ports_for_ranks(const Inventory& host);

/// Where no `devices` are named, makes a finding for each compute port that is down, on a rail that
/// other hosts bring to the run. `hosts` are as match_rails left them.
std::vector<Finding> find_down_ports(const std::vector<Inventory>& hosts,
                                     const std::vector<Endpoint>& endpoints,
                                     const RunSettings& run);

}  // namespace fabricmark
