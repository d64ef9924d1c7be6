#pragma once

// What each endpoint should be like, by the user's word or by the others on its rail. On a single
// host, all endpoints count as one rail.

#include <vector>

#include "model/evidence.hpp"

namespace fabricmark {

struct StatedLink {
  std::optional<double> gbps;
  std::optional<std::int64_t> mtu;
};

/// An RDMA MTU is a power of two. Any other that is stated is an interface's.
bool is_rdma_mtu(std::int64_t stated);

template <class T>
bool falls_short(const std::optional<T>& actual, const std::optional<T>& expected) {
  // FDR's 56 Gb/s carry 54.5.
  return actual && expected && *actual < *expected * 0.97;
}

/// Lists what an endpoint lacks, as in "a link of 200 Gb/s, not 400".
Strings shortfalls_of(const Endpoint& its);
bool has_small_mtu(const Endpoint& its);

/// Fills in the endpoints' expected values. Returns notes on those that fall short of them. The
/// `usual` NICs of an earlier run outvote those on their rail.
Strings expect_links(std::vector<Endpoint>& endpoints, const StatedLink& stated,
                     const std::vector<Endpoint>& usual = {});

/// A note for each fact in which some hosts differ from the rest.
Strings find_differences(const std::vector<EnvironmentRecord>& facts,
                         const std::vector<Endpoint>& endpoints);

struct SlowLink {
  std::string address;
  double gbps{};
  double expected_gbps{};
};

/// The lowest PCIe link between its card's own and the CPU that is slower than its rail's.
std::optional<SlowLink> slow_link_above(const Endpoint& its);

}  // namespace fabricmark
