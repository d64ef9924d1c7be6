#pragma once

#include <memory>

#include "host/nic_choice.hpp"
#include "traffic/engine.hpp"

namespace fabricmark {

void check_rc(const Workload& workload, const ChosenNic& nic);
std::unique_ptr<Engine> prepare_rc(const EngineSetup& setup, const ChosenNic& nic);

}  // namespace fabricmark
