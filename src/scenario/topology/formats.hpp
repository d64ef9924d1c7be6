#pragma once

// One reader for each format of topology file. Each throws an InputError with the path and line,
// and gives nullopt for a file that is not in its format.

#include "scenario/topology/lines.hpp"
#include "scenario/topology/wiring.hpp"

namespace fabricmark {

/// Slurm's topology.conf, or the output of `scontrol show topology`.
std::optional<Wiring> read_slurm_topology(std::span<const FileLine> lines);

/// A table of from, port, to and to_port. It does not say which ends are hosts.
std::optional<Cables> read_cable_table(std::span<const FileLine> lines);

/// A table of host, device, switch and port. It needs no heading, so it takes any file.
Wiring read_nic_table(std::span<const FileLine> lines);

}  // namespace fabricmark
