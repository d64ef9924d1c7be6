#pragma once

// What the ranks settle together from their NICs' addresses.

#include "host/direct_cables.hpp"
#include "placement/placement.hpp"

namespace fabricmark {

/// Gives `nic` the address and the partition that it has most in common with the others. Every rank
/// must call it.
void agree_on_addresses(Messenger& messenger, const std::string& host, const HostNics& nics,
                        const RunSettings& run, ChosenNic& nic);

NicWiring wiring_of(const ChosenNic& nic, const Endpoint& endpoint);

/// If no switch joins the hosts, makes each cable a rail, notes so, and returns true. Only rank 0
/// calls it.
bool follow_direct_cables(const std::vector<NicWiring>& ends, std::vector<EndpointInfo>& infos,
                          Placement& placement);

/// A cable from host to host goes down at both ends, and nothing shows which is at fault.
void doubt_ends_of_dead_cables(bool lacks_switches, std::size_t hosts,
                               std::vector<Finding>& findings);

}  // namespace fabricmark
