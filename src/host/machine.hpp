#pragma once

// This folder reads a host: its NICs, PCIe tree, cores, counters and set-up. From these it chooses
// a rank's NIC, addresses, GPU and cores. This header has the host's names and the process's
// limits.

#include <cstdint>
#include <optional>
#include <string>

namespace fabricmark {

/// The name in results: Slurm's for this node where it started us, and else the system's.
/// FABRICMARK_HOST_NAME replaces it, as in a pod, whose own name is not its node's.
std::string host_name();
std::string system_host_name();

/// A text that is equal for processes that share a kernel and so its cores, even across containers.
std::string kernel_identity();

/// A text that is equal for processes that read the same monotonic clock, and empty if unknown.
std::string clock_identity();

/// Raises the soft limits on locked memory and open files to the hard ones. Slurm hands a job the
/// submitting shell's soft limits.
void raise_limits();

/// The soft limit in bytes, or nullopt if there is none.
std::optional<std::int64_t> locked_memory_limit();
std::optional<std::int64_t> open_file_limit();

/// The interface that has the address of this host's name, or else the default route. Empty if
/// there is neither.
std::string management_interface();

}  // namespace fabricmark
