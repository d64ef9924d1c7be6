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
Wiring wire_slurm_units(const std::string& path, std::span<const SlurmUnit> units);

/// Slurm's topology.conf, or the output of `scontrol show topology`.
std::optional<Wiring> read_slurm_topology(const std::string& path, std::span<const FileLine> lines);

bool is_slurm_yaml(std::span<const FileLine> lines);
/// Reads Slurm's topology.yaml. Of several topologies, it takes the one that says most about the
/// run.
Wiring read_slurm_yaml(const std::string& path, const std::string& text, const RunHosts& run);

/// A Graphviz graph whose edges are cables.
std::optional<Wiring> read_graphviz_plan(const std::string& path, const std::string& text);

/// The output of `lldpctl -f json` or `json0`, of one host or several.
std::optional<Wiring> read_lldp_neighbours(const std::string& path, const std::string& text);

/// A table with both ends of a cable in each row.
std::optional<Wiring> read_cable_table(const std::string& path, const std::string& text);

/// A table of host, device, switch and port. It may do without a heading, so it is tried last.
std::optional<Wiring> read_nic_table(std::span<const FileLine> lines, bool needs_heading);

/// Names a well-known format that has no reader, before it can be taken for a table.
void refuse_other_formats(const std::string& path, std::span<const FileLine> lines);

}  // namespace fabricmark
