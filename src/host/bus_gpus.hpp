#pragma once

// The GPUs that a machine has, whether or not a process can use them.

#include "host/sysfs.hpp"
#include "model/evidence.hpp"

namespace fabricmark {

/// Lists the PCI addresses of the vendor's GPUs, less those that drive a display or serve a guest.
Strings gpus_on_bus(const Sysfs& sysfs);

/// What the preflight counts GPUs by, other makers' too. `in_cuda` are the addresses of those that
/// CUDA offers. The caller fills in the records' host.
std::vector<EnvironmentRecord> count_gpus(const Sysfs& sysfs, const Strings& in_cuda);

/// How the job keeps some of the host's `gpus` from this process; empty if nothing shows that.
std::string why_gpus_are_withheld(std::int64_t gpus);

}  // namespace fabricmark
