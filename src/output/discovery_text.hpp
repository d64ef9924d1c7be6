#pragma once

// The notes on what discovery could not find out, and on what an administrator can do about it.

#include "discovery/fabric_join.hpp"
#include "discovery/lldp_map.hpp"
#include "model/run_record.hpp"

namespace fabricmark {

/// A host whose subnet could not be read.
using HostRefusal = std::pair<std::string, SubnetRefusal>;

/// Each of these two gives one note for each kind of obstacle, however many hosts have it.
Strings subnet_notes(const std::vector<HostRefusal>& refusals);
Strings lldp_notes(const std::vector<LldpNic>& nics, const LldpMap& found);

Strings plan_notes(const JoinedFabric& joined, const std::vector<Endpoint>& endpoints);

/// Gives one finding for all that a discovery has left open, and one for each inactive trunk.
std::vector<Finding> discovery_findings(const CablingCheck& check);
/// Adds those to a run's `findings`. Call it after `add_cabling_check`, whose checks of all trunks
/// and routes then no longer pass.
void add_discovery_check(const CablingCheck& check, RunHeader& header,
                         std::vector<Finding>& findings);

}  // namespace fabricmark
