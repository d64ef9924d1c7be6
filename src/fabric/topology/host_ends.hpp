#pragma once

// Which ends in a list of cables are hosts, and which are switches.

#include "fabric/topology/wiring.hpp"

namespace fabricmark {

/// Turns the cables of the run's hosts into attachments, and drops those of other hosts. A host
/// that is expected but has no rank is among `nics` without a device.
Wiring separate_hosts(const Cables& cables, const std::vector<RunNic>& nics, const HostNames& names,
                      const std::string& path);

}  // namespace fabricmark
