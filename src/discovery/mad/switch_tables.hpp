#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "discovery/mad/reached_nodes.hpp"

namespace fabricmark {

/// The port for each LID from 0. A table that could not be read whole is absent.
using LinearTable = std::optional<std::vector<std::uint8_t>>;

std::vector<LinearTable> read_linear_tables(MadAsker& subnet,
                                            const std::vector<ReachedNode>& switches);

/// Only NVIDIA's switches can be asked. Others may route adaptively too, so theirs is unknown.
std::vector<Routing> read_routing(MadAsker& subnet, const std::vector<ReachedNode>& switches);

/// Reads the tables of the map's switches, and compares them with the map's.
ForwardingReading read_tables_again(MadAsker& subnet, const FabricMap& map);

}  // namespace fabricmark
