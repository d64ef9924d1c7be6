#pragma once

#include <cstdint>
#include <vector>

#include "discovery/mad/queries.hpp"
#include "discovery/mapped_nodes.hpp"

namespace fabricmark {

/// A node that has answered. One that has not has no `info`, and is asked nothing more.
struct ReachedNode {
  ib_portid_t address{};
  /// Its NodeInfo.
  MadAnswer info{};
};

/// Asks each node, at its LID, whether it is the one that the map has there.
std::vector<ReachedNode> reach_nodes(MadAsker& subnet, const std::vector<MappedNode>& nodes);

/// Asks one thing of each node that has been reached and that `applies` to.
std::vector<MadAnswer> ask_each_node(MadAsker& asker, const std::vector<ReachedNode>& nodes,
                                     MadQuery query,
                                     bool (*applies)(const std::uint8_t* node_info) = nullptr);

}  // namespace fabricmark
