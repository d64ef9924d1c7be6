#pragma once

#include <memory>

#include "host/nic_choice.hpp"
#include "traffic/engine.hpp"

namespace fabricmark {

using EngineMaker = std::unique_ptr<Engine> (*)(const EngineSetup&, const ChosenNic&);

/// Wraps the engine that `make` gives in a deadline on each step that calls the driver. If the
/// device is gone or hangs, only this endpoint's flows fail.
std::unique_ptr<Engine> guard_engine(const EngineSetup& setup, const ChosenNic& nic,
                                     EngineMaker make);

}  // namespace fabricmark
