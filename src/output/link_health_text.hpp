#pragma once

#include "verdict/link_health.hpp"

namespace fabricmark {

std::vector<Finding> describe_link_faults(const std::vector<LinkFault>& faults,
                                          const RunHeader& header);

/// Says in one line how many ports were read, and which bit error rate the run has ruled out.
std::string describe_port_coverage(const PortCoverage& ports);

}  // namespace fabricmark
