#pragma once

// The checks of a fabric against its own majority. They leave out what a plan has settled.

#include "fabric/cabling/plan_check.hpp"

namespace fabricmark {

/// Names the NICs on another rail's leaf. `held` gains the rows of all that it could judge.
std::vector<CablingFault> check_rails(const CablingGraph& graph, const PlanComparison& plan,
                                      const std::vector<Endpoint>& endpoints, std::set<int>& held);

/// Names the switches with fewer uplinks than their like, and where it can, the cables.
std::vector<CablingFault> check_uplinks(const CablingGraph& graph, const PlanComparison& plan);

/// Names the links that run narrow or slow.
std::vector<CablingFault> check_link_rates(const CablingGraph& graph, const PlanComparison& plan);

}  // namespace fabricmark
