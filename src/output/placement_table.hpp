#pragma once

#include <string>
#include <vector>

#include "model/endpoint.hpp"

namespace fabricmark {

/// Shows where ranks ran. Ranks that differ only in their host share a line, so a uniform cluster
/// takes a line per rail, and an odd host stands out.
std::string placement_table(const std::vector<Endpoint>& endpoints);

/// Gives words such as "400G InfiniBand" or "10G RoCE, virtual".
std::string describe_link(const Endpoint& endpoint);

/// Gives words such as "3 (RoCE v2 IPv4)", or nothing without a GID.
std::string describe_gid(const Endpoint& endpoint);

}  // namespace fabricmark
