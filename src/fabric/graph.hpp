#pragma once

// The switches of a fabric and the directed links between them, from a cabling plan or from traces.

#include <map>
#include <unordered_map>
#include <vector>

#include "model/paths.hpp"

namespace fabricmark {

/// One direction of a cable between two switches.
struct SwitchLink {
  int from{};
  int to{};
  std::string port{};
  std::string to_port{};
  std::string to_address{};

  /// A plan without ports, such as Slurm's, has one link for any number of cables.
  bool is_one_cable() const { return !port.empty() || !to_port.empty() || !to_address.empty(); }
};

struct SwitchGraph {
  /// A switch without a name stands for whichever one a single NIC is cabled to.
  Strings names;
  std::vector<SwitchLink> links;
  /// Each rank's leaf switch.
  std::vector<int> leaves;
  /// The switch that answers from an address.
  std::unordered_map<std::string, int> owners;
  /// It is a plan and so has every link, where traces show only those that they crossed.
  bool is_whole{};
};

/// Cables that only traces have shown are left out.
SwitchGraph planned_graph(const std::vector<Endpoint>& endpoints,
                          const std::vector<CableRecord>& cables);

/// Infers the graph from traces. A switch has the name that `endpoints` gives it, or that the
/// traced ones of `cables` do, or else one of its addresses.
SwitchGraph traced_graph(const std::vector<Endpoint>& endpoints,
                         const std::vector<TraceRecord>& traces,
                         const std::vector<CableRecord>& cables = {});

inline constexpr std::string_view silent_hop = "*";
Strings hops_of(const TraceRecord& trace);

}  // namespace fabricmark
