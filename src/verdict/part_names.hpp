#pragma once

// The names by which parts go in the tables of verdicts.

#include "blame/part.hpp"

namespace fabricmark {

/// "gpu017:mlx5_4", "rail 3", "the link leaf1 port 17 -> spine2 port 1".
std::string part_name(const Finding& finding);
std::string part_name(const Fabric& fabric, const Part& part);

}  // namespace fabricmark
