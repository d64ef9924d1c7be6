#pragma once

#include <string>

#include "discovery/subnet.hpp"

namespace fabricmark {

/// Says why a subnet could not be read, as a clause that names the port.
std::string subnet_refusal_text(const SubnetRefusal& refusal);

/// Says what would let it be read, and what an administrator can run instead, without the last full
/// stop.
std::string subnet_remedy_text(const SubnetRefusal& refusal);

/// Says what a discovery lacks, in one sentence for each kind of gap.
Strings subnet_gap_notes(const SubnetDiscovery& found);

}  // namespace fabricmark
