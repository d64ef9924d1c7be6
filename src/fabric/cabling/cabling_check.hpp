#pragma once
// This folder works out a fabric's tiers, and checks its cabling against a plan or against itself.
// output/cabling_text.hpp has the words.

#include "fabric/cabling/cabling_fault.hpp"

namespace fabricmark {

/// What traces have shown of two of the run's NICs.
struct LeafSharing {
  Rank first{};
  Rank second{};
  bool is_shared{};
};

/// How far the plan could be held against what was found.
enum class PlanStanding : std::int8_t { none, unverified, verified, fits_few, contradicted };

struct CablingCheck {
  /// The gravest come first.
  std::vector<CablingFault> faults{};
  PlanStanding plan{};
  /// So many of the plan's cables could be compared with what was found, and so many of them
  /// agreed.
  std::int64_t planned_cables{};
  std::int64_t compared_cables{};
  std::int64_t agreeing_cables{};
  /// The plan has so many of the run's NICs.
  std::int64_t run_nics{};
  std::int64_t planned_run_nics{};
  /// These NICs of the run were compared with the plan, and these with their rail.
  std::vector<Rank> held_to_plan{};
  std::vector<Rank> held_to_rail{};
  /// So many cables between switches were found, and so many links of any kind had a known rate.
  std::int64_t trunks{};
  std::int64_t rated_links{};
  /// So many routes were followed through the forwarding tables.
  std::int64_t routes{};
  std::int64_t resolved_routes{};

  /// The run must not go by a plan that is not believed.
  bool believes_plan() const {
    return plan != PlanStanding::fits_few && plan != PlanStanding::contradicted;
  }
};

/// Checks what was `found` against `plan`, and where that is silent against its own majority.
/// Either map may be empty, and neither needs tiers. Pass them as `match_nics` leaves them, before
/// one is completed by the other. Outside a run there are no `endpoints`. `traced` counts for the
/// NICs that `found` lacks.
CablingCheck check_cabling(const FabricMap& found, const FabricMap& plan,
                           const std::vector<Endpoint>& endpoints,
                           const std::vector<LeafSharing>& traced = {});

}  // namespace fabricmark
