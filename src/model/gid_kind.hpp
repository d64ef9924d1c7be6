#pragma once

#include "base/columns.hpp"

namespace fabricmark {

/// The kinds of GID. Both ends of a flow must use the same kind.
enum class GidKind : std::int8_t { infiniband, v2_ipv4, v2_ipv6, v2_link_local, v1_ipv4, v1_ipv6 };
constexpr auto names_of(GidKind) {
  return std::to_array<std::string_view>({"InfiniBand", "RoCE v2 IPv4", "RoCE v2 IPv6",
                                          "RoCE v2 link-local", "RoCE v1 IPv4", "RoCE v1 IPv6"});
}

// The kind of an endpoint that has no GID is none of the values, and these are false for it.

constexpr bool is_ipv4(GidKind kind) {
  return kind == GidKind::v2_ipv4 || kind == GidKind::v1_ipv4;
}
constexpr bool is_roce_v1(GidKind kind) {
  return kind == GidKind::v1_ipv4 || kind == GidKind::v1_ipv6;
}
constexpr bool is_unroutable(GidKind kind) {
  return is_roce_v1(kind) || kind == GidKind::v2_link_local;
}

}  // namespace fabricmark
