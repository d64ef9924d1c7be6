#pragma once

// The words of findings about NICs that cannot take part.

#include "model/findings.hpp"

namespace fabricmark {

/// `unfit` of the `all` NICs on its rail have such a trouble.
void describe_unfit_nic(Finding& finding, const std::string& cause, std::int64_t unfit,
                        std::int64_t all);

/// Describes a NIC of a cluster without a switch that has no peer on its subnet.
void describe_loose_end(Finding& finding, const std::string& subnet);

}  // namespace fabricmark
