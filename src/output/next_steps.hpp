#pragma once

#include "blame/diagnosis.hpp"
#include "model/settings_fwd.hpp"

namespace fabricmark {

/// Says what an operator should do about the diagnosed fault.
std::string next_step_for(const Diagnosis& diagnosis, const Fabric& fabric, const Case& asked);

}  // namespace fabricmark
