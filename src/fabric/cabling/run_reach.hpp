#pragma once

#include "fabric/cabling/cabling_graph.hpp"

namespace fabricmark {

/// The switches and trunks that traffic between a run's NICs may cross. In a tree it goes up only
/// until the other NIC is below. It reaches everything if the fabric is no tree, or lacks a NIC.
class RunReach {
 public:
  /// `graph` must outlive it.
  RunReach(const CablingGraph& graph, const std::vector<Endpoint>& endpoints);

  /// A switch that the graph lacks may be anywhere, and so counts as reached.
  bool has_switch(const std::string& name) const;
  bool has_trunk(const std::string& one, const std::string& other) const;

 private:
  const CablingGraph* graph_;
  std::vector<bool> is_reached_;
  std::vector<bool> uses_uplinks_;
};

}  // namespace fabricmark
