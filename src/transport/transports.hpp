#pragma once

// The way in to every transport.

#include <memory>

#include "host/nic_choice.hpp"
#include "traffic/engine.hpp"

namespace fabricmark {

HostNics survey_nics();

/// Throws if this NIC cannot run the workload, so that a run fails before any traffic.
void check_workload(const Workload& workload, const ChosenNic& nic);

std::unique_ptr<Engine> prepare_engine(const EngineSetup& setup, const ChosenNic& nic);

/// The most memory that a rank's buffers take for one workload.
std::int64_t buffer_bytes(const WorkloadSettings& settings);

}  // namespace fabricmark
