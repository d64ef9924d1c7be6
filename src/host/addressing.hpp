#pragma once

// Which GID and which P_Key a port should use.

#include "host/nic.hpp"
#include "model/gid_kind.hpp"

namespace fabricmark {

struct GidChoice {
  GidKind kind{};
  int index{};
  IpAddress gid;
};

/// Each member that is set narrows the choice.
struct GidFilter {
  std::optional<std::int64_t> index;
  std::optional<Subnet> subnet;
  std::string interface;
  /// Within a kind, these come first, in this order.
  std::vector<IpAddress> preferred{};
};

/// An interface gives itself such an address when nobody has configured it.
bool is_self_assigned(const IpAddress& address);

/// The first usable GID of each kind, best kind first.
std::vector<GidChoice> usable_gids(const RdmaPort& port, const GidFilter& filter);

/// Lists a port's GIDs for a message, as in "1 192.0.2.7 (RoCE v2 IPv4), ...".
std::string describe_gids(const RdmaPort& port);

inline constexpr int full_membership = 0x8000;
inline constexpr int partition_mask = 0x7fff;

/// The index of the wanted partition, or of any, preferring full membership.
std::optional<int> pkey_index(const RdmaPort& port, std::optional<std::int64_t> wanted);

}  // namespace fabricmark
