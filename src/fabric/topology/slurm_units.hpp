#pragma once

// Slurm's switches, blocks and rings, as any of its files defines them.

#include <span>

#include "fabric/topology/wiring.hpp"

namespace fabricmark {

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

}  // namespace fabricmark
