#pragma once

// One reader for each format of topology file. Each throws an InputError with the path and line,
// and gives nullopt for a file that is not in its format.

#include "fabric/topology/wiring.hpp"
#include "text/lines.hpp"

namespace fabricmark {

/// A switch, block or ring, as any of Slurm's files defines it.
struct SlurmUnit {
  /// The line that defines it, as PATH:NUMBER.
  std::string place;
  /// The kind is "switch", "block" or "ring".
  std::string kind;
  std::string name;
  /// What is below it, with ranges. Either may be empty.
  std::string nodes{};
  std::string switches{};
};

/// Joins the units' switches and nodes. Throws an InputError with the place.
Wiring wire_slurm_units(std::span<const SlurmUnit> units);

/// Slurm's topology.conf, or the output of `scontrol show topology`.
std::optional<Wiring> read_slurm_topology(std::span<const FileLine> lines);

bool is_slurm_yaml(std::span<const FileLine> lines);
/// Reads Slurm's topology.yaml. Of several topologies, it takes the one that says most about
/// `nics`.
Wiring read_slurm_yaml(const std::string& path, const std::string& text,
                       const std::vector<RunNic>& nics, const HostNames& names);

/// Names a well-known format that has no reader, before it can be taken for a table.
void refuse_other_formats(const std::string& path, const std::string& text,
                          std::span<const FileLine> lines);

/// A table of from, port, to and to_port. It does not say which ends are hosts.
std::optional<Cables> read_cable_table(std::span<const FileLine> lines);

/// Turns the cables of the run's hosts into attachments, and drops those of other hosts. A host
/// that is expected but has no rank is among `nics` without a device.
Wiring separate_hosts(const Cables& cables, const std::vector<RunNic>& nics, const HostNames& names,
                      const std::string& path);

/// A table of host, device, switch and port. It needs no heading, so it is tried last.
Wiring read_nic_table(std::span<const FileLine> lines);

}  // namespace fabricmark
