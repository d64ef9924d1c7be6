#pragma once

// Slurm's switches, blocks and rings, as any of its files defines them.

#include <span>

#include "fabric/topology/wiring.hpp"

namespace fabricmark {

struct SlurmUnit {
  /// PATH:NUMBER.
  std::string place;
  /// "switch", "block" or "ring".
  std::string kind;
  std::string name;
  /// What is below it, with ranges. Either may be empty.
  std::string nodes{};
  std::string switches{};
};

/// Throws an InputError with the place.
Wiring wire_slurm_units(std::span<const SlurmUnit> units);

}  // namespace fabricmark
