#pragma once

#include "blame/diagnosis.hpp"
#include "model/settings_fwd.hpp"

namespace fabricmark {

/// What an operator should do about it.
std::string next_step_for(const Diagnosis& diagnosis, const Fabric& fabric, const Case& asked);

}  // namespace fabricmark
