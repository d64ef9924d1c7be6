#pragma once

#include <set>

#include "fabric/cabling/cabling_check.hpp"
#include "fabric/cabling/cabling_graph.hpp"

namespace fabricmark {

/// What a plan says of the fabric that was found. NICs, trunks and switches go by their rows there.
struct PlanComparison {
  std::vector<CablingFault> faults{};
  PlanAgreement nics{};
  PlanAgreement trunks{};
  /// These NICs were compared.
  std::set<int> held_nics{};
  /// No majority is to be asked where these NICs belong, or which trunks these switches should
  /// have.
  std::set<int> settled_nics{};
  std::set<int> settled_switches{};
  /// A dump says how a fabric once was, and not how it is meant, so it excuses nothing.
  bool is_of_a_dump{};
  /// Only traces have held these NICs to the plan.
  std::set<Rank> traced_ranks{};
  std::map<int, LinkRate> nic_rates{};
  std::map<int, LinkRate> trunk_rates{};
};

/// A plan beside what was found, with the switches of the two identified.
class PlanOverlay {
 public:
  /// Both must outlive it.
  PlanOverlay(const CablingGraph& found, const CablingGraph& plan);

  const CablingGraph& found() const { return *found_; }
  const CablingGraph& plan() const { return *plan_; }
  std::optional<int> found_switch(int planned) const { return found_switches_[planned]; }
  std::optional<int> planned_switch(int found) const { return planned_switches_[found]; }
  /// Gives an end of the plan the name that its switch was found by.
  CablingEnd as_found(CablingEnd planned) const;

  /// Says whether a port is spelt as those of a found switch are, so that it can be compared.
  bool can_compare(int found, const std::string& port) const;
  /// Says whether a port of a found switch is known to have no cable. Only a switch that lists
  /// its own trunks shows all of its ports.
  bool is_vacant(int found, const std::string& port) const;
  bool shows_all_ports(int found) const { return ports_[found].are_all; }

 private:
  struct Ports {
    std::set<std::string> cabled;
    std::set<std::string> forms;
    bool are_all{};
  };

  const CablingGraph* found_;
  const CablingGraph* plan_;
  std::vector<std::optional<int>> found_switches_;
  std::vector<std::optional<int>> planned_switches_;
  std::vector<Ports> ports_;
};

void compare_nics_with_plan(const PlanOverlay& overlay, PlanComparison& comparison);
void compare_trunks_with_plan(const PlanOverlay& overlay, PlanComparison& comparison);
/// Leaves out the NICs that `comparison` holds already.
void compare_traces_with_plan(const PlanOverlay& overlay, const std::vector<LeafSharing>& traced,
                              PlanComparison& comparison);

}  // namespace fabricmark
