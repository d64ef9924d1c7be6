#pragma once
// This folder works out a fabric's tiers, and checks its cabling against a plan or against itself.
// output/cabling_text.hpp has the words.

#include <set>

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
constexpr auto names_of(PlanStanding) {
  return std::to_array<std::string_view>(
      {"none", "unverified", "verified", "fits_few", "contradicted"});
}

/// Counts the plan's cables of NICs, or those between switches.
struct PlanAgreement {
  std::int64_t planned{};
  std::int64_t compared{};
  /// These are missing, or join other switches.
  std::int64_t differing{};
  /// The plan numbers most ports in another way, so only switches were compared.
  bool ignores_ports{};
};

/// What a discovery of subnets has left open.
struct DiscoveryGaps {
  /// No answer came from these ports of switches, or from behind them.
  std::vector<CablingEnd> silent{};
  Strings without_table{};
  /// At so many ports of hosts, the subnet could not be read although something else was found.
  std::int64_t unread_subnets{};

  bool is_empty() const { return silent.empty() && without_table.empty() && unread_subnets == 0; }
};

struct CablingCheck {
  /// The gravest come first.
  std::vector<CablingFault> faults{};
  PlanStanding plan{};
  PlanAgreement planned_nics{};
  PlanAgreement planned_trunks{};
  /// The run has so many NICs, and the plan so many of them.
  std::int64_t run_nics{};
  std::int64_t planned_run_nics{};
  /// This says what the cable of each NIC of the run was held to, if anything.
  std::map<Rank, CablingReference> held{};
  /// So many cables between switches were found with their ports.
  std::int64_t trunks{};
  /// So many NICs' switches, switches' uplinks and links' rates had something to be held to.
  std::int64_t checked_nics{};
  std::int64_t checked_switches{};
  std::int64_t checked_rates{};
  /// So many routes were followed through the forwarding tables.
  std::int64_t routes{};
  std::int64_t resolved_routes{};
  DiscoveryGaps gaps{};
  /// These trunks are up, but the subnet manager has not let them carry data.
  std::vector<CablingEnds> inactive{};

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
