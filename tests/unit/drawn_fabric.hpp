#pragma once

// Small fabrics of every make: tiers, rails, oversubscription, routing and topology file.

#include "tests/unit/fault_campaign.hpp"

namespace fabricmark {

/// With a `subnet`, it is InfiniBand, and one in five routes adaptively.
inline FaultCampaign draw_fabric(int seed, std::optional<Topo> subnet = std::nullopt) {
  Random random(seed_of({seed, 2}));
  const auto pick = [&](const std::vector<int>& values) {
    return values[random.below(static_cast<std::uint32_t>(values.size()))];
  };
  enum Way : std::int8_t { traced, silent, sprayed, without_keys };
  const int routing = pick({traced, traced, silent, sprayed, without_keys});
  const int per_leaf = pick({1, 2, 3, 4, 8});
  const int leaves = per_leaf == 1 ? pick({4, 8}) : pick({2, 3, 4, 8});
  const bool has_cores = leaves >= 4 && pick({0, 1}) == 1;
  FabricShape shape{.hosts = leaves * per_leaf,
                    .rails = pick({1, 1, 2, 4}),
                    .hosts_per_leaf = per_leaf,
                    .spines = pick({1, 2, 4}),
                    .parallel_links = pick({1, 1, 2}),
                    .leaves_per_pod = has_cores ? leaves / 2 : 0,
                    .cores_per_spine = has_cores ? pick({1, 2, 4}) : 0,
                    .sprays = routing == sprayed,
                    .answers_traces = routing != silent,
                    .answers_from_loopback = pick({0, 0, 1}) == 1,
                    .rails_share_leaves = per_leaf > 1 && pick({0, 1}) == 1,
                    .routes_by_destination = routing == without_keys};
  const auto topology = static_cast<Topo>(pick({0, 1, 2}));
  shape.hosts_in_leaf_order = pick({0, 1}) == 1;
  if (!subnet) return {shape, topology, seed};
  shape.tables = static_cast<Dealing>(pick({0, 1, 2}));
  return {shape, *subnet, seed};
}

}  // namespace fabricmark
