#pragma once

// The checks of a fabric against its own majority. They leave out what a plan has settled.

#include "fabric/cabling/plan_check.hpp"

namespace fabricmark {

/// Names the NICs on another rail's leaf. `held` gains the rows of all that it could judge.
std::vector<CablingFault> check_rails(const CablingGraph& graph, const PlanComparison& plan,
                                      const std::vector<Endpoint>& endpoints, std::set<int>& held);

/// Names the switches with fewer uplinks than their peers, and where it can, the cables. `held`
/// gains the rows of all that it could judge.
std::vector<CablingFault> check_uplinks(const CablingGraph& graph, const PlanComparison& plan,
                                        std::set<int>& held);

/// Names the links that run narrow or slow. `checked` counts those that it could judge.
std::vector<CablingFault> check_link_rates(const CablingGraph& graph, const PlanComparison& plan,
                                           std::int64_t& checked);

}  // namespace fabricmark
