#pragma once

// Discovery by all ranks, without a run.

#include "base/error.hpp"
#include "fabric/cabling/cabling_check.hpp"
#include "scenario/scenario.hpp"

namespace fabricmark {

struct Discovered {
  FabricMap map{};
  CablingCheck check{};
  Strings notes{};
};

struct DiscoveryOutcome {
  /// It is that of an error, which has been printed. Only rank 0 has one, or what was discovered.
  ExitStatus status = ExitStatus::pass;
  std::optional<Discovered> discovered{};
  bool is_root{};
};

/// Starts MPI, places the ranks as a run would, maps the fabric, and leaves MPI.
DiscoveryOutcome drive_discovery(const ScenarioSource& source, const Strings& plan_files);

}  // namespace fabricmark
