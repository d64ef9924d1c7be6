#pragma once

#include <memory>
#include "host/nic_choice.hpp"
#include "model/settings_fwd.hpp"
#include "traffic/engine.hpp"

namespace fabricmark {

std::unique_ptr<Engine> prepare_udp(const EngineSetup& setup, const ChosenNic& nic);
std::int64_t udp_buffer_bytes(const WindowSettings& window, const WorkloadSettings& settings,
                              std::int64_t lanes, std::int64_t depth);

}  // namespace fabricmark
