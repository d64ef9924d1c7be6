// Blame on small fabrics of every make: tiers, rails, oversubscription, routing and topology file.

#include "tests/unit/fault_campaign.hpp"
#include "tests/unit/verdict_support.hpp"

namespace fabricmark::fabric_shapes_test {
namespace {

constexpr int seeds = 400;

struct DrawnFabric {
  FabricShape shape;
  Topo topology{};
  bool has_keys{};

  bool shows_its_leaves() const {
    return topology != Topo::none || (has_keys && shape.answers_traces);
  }
};

DrawnFabric draw_fabric(int seed) {
  Random random(seed_of({seed, 2}));
  const auto pick = [&](const std::vector<int>& values) {
    return values[random.below(static_cast<std::uint32_t>(values.size()))];
  };
  enum Routing : std::int8_t { traced, silent, sprayed, without_keys };
  const int routing = pick({traced, traced, silent, sprayed, without_keys});
  const int per_leaf = pick({1, 2, 3, 4, 8});
  const int leaves = per_leaf == 1 ? pick({4, 8}) : pick({2, 3, 4, 8});
  const bool has_cores = leaves >= 4 && pick({0, 1}) == 1;
  return {{.hosts = leaves * per_leaf,
           .rails = pick({1, 1, 2, 4}),
           .hosts_per_leaf = per_leaf,
           .spines = pick({1, 2, 4}),
           .parallel_links = pick({1, 1, 2}),
           .leaves_per_pod = has_cores ? leaves / 2 : 0,
           .cores_per_spine = has_cores ? pick({1, 2, 4}) : 0,
           .sprays = routing == sprayed,
           .answers_traces = routing != silent,
           .answers_from_loopback = pick({0, 0, 1}) == 1,
           .rails_share_leaves = per_leaf > 1 && pick({0, 1}) == 1},
          static_cast<Topo>(pick({0, 1, 2})),
          routing != without_keys};
}

TEST(FabricShapes, EveryHealthyOnePassesWithAllHostsCleared) {
  for (int seed = 1; seed <= seeds; ++seed) {
    const DrawnFabric drawn = draw_fabric(seed);
    FaultCampaign campaign(drawn.shape, drawn.topology, seed);
    SimulatedCluster& cluster = campaign.cluster;
    cluster.has_keys = drawn.has_keys;
    if (drawn.has_keys && seed % 2 == 0)
      cluster.asked.workloads[0].settings.transport = Transport::tcp;
    const auto judgement = cluster.run();
    EXPECT_EQ(judgement.verdict.verdict, Verdict::pass)
        << seed << ": " << judgement.verdict.reason << "; " << join(named(judgement));
    EXPECT_EQ(cluster.standings(judgement), std::string(drawn.shape.hosts, 'g')) << seed;
  }
}

/// Where nothing shows the leaves, a host that is alone on one looks like its uplinks.
TEST(FabricShapes, FaultsDrainNoHealthyHostAndClearNoBrokenOne) {
  CampaignScore score;
  for (int seed = 1; seed <= seeds; ++seed) {
    const DrawnFabric drawn = draw_fabric(seed);
    if (!drawn.shows_its_leaves() && drawn.shape.hosts_per_leaf < 3) continue;
    FaultCampaign campaign(drawn.shape, drawn.topology, seed);
    campaign.cluster.has_keys = drawn.has_keys;
    campaign.draw_faults(3);
    campaign.run(score);
  }
  EXPECT_GT(score.right, seeds / 2);
  EXPECT_THAT(score.healthy_hosts_drained, IsEmpty());
  EXPECT_THAT(score.broken_hosts_cleared, IsEmpty());
}

}  // namespace
}  // namespace fabricmark::fabric_shapes_test
