#pragma once

#include <string>
#include <vector>

#include "model/endpoint.hpp"

namespace fabricmark {

/// Where every rank ran. Ranks that differ only in their host share a line, so a uniform cluster
/// takes a line per rail, and an odd host stands out.
std::string placement_table(const std::vector<Endpoint>& endpoints);

/// "400G InfiniBand", "10G RoCE, virtual".
std::string describe_link(const Endpoint& endpoint);

/// "3 (RoCE v2 IPv4)"; empty without a GID.
std::string describe_gid(const Endpoint& endpoint);

}  // namespace fabricmark
