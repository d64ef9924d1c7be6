// These functions lead to the engine of a workload's transport.
#pragma once

#include <memory>
#include "host/nic_choice.hpp"
#include "model/settings_fwd.hpp"
#include "traffic/engine.hpp"
#include "transport/verbs/driver_calls.hpp"

namespace fabricmark {

HostNics survey_nics(std::optional<std::int64_t> ip_version = {}, const DriverWait& wait = {});

/// Throws if this NIC cannot run the workload, so that a run fails before any traffic. What a sweep
/// may skip is an Unsupported, and what may be a fault of this NIC alone is an UnfitNic.
void check_workload(const WindowSettings& window, const Workload& workload, const ChosenNic& nic,
                    const DriverWait& wait = {});

/// Throws an Unsupported if the kernel would drop a workload's packets between this NIC and another
/// port of its host. That is so until it is told to accept its own addresses from a cable.
void check_ports_of_one_host(const WorkloadSettings& settings, const ChosenNic& nic,
                             const std::string& other);

std::unique_ptr<Engine> prepare_engine(const EngineSetup& setup, const ChosenNic& nic);

/// Returns the most memory that a rank's buffers take for one workload, with `lanes` lanes of that
/// depth.
std::int64_t buffer_bytes(const WindowSettings& window, const WorkloadSettings& settings,
                          std::int64_t lanes, std::int64_t depth);

/// A transport's own forms of the three functions above. They are references, so that none can be
/// left out.
struct EngineFactory {
  decltype(check_workload)& check;
  decltype(prepare_engine)& prepare;
  decltype(buffer_bytes)& bytes;
};

}  // namespace fabricmark
