#pragma once

// How a host and its NICs are set up. The caller fills in the records' host.

#include "host/nic_choice.hpp"
#include "model/evidence.hpp"

namespace fabricmark {

std::vector<EnvironmentRecord> host_environment(const Sysfs& sysfs, const Sysfs& proc);

std::vector<EnvironmentRecord> nic_environment(const Sysfs& sysfs, const Sysfs& proc,
                                               const ChosenNic& nic);

}  // namespace fabricmark
