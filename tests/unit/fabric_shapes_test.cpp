// Blame on small fabrics that are drawn at random.

#include "tests/unit/drawn_fabric.hpp"
#include "tests/unit/verdict_support.hpp"

namespace fabricmark::fabric_shapes_test {
namespace {

constexpr int seeds = 400;

TEST(FabricShapes, EveryHealthyOnePassesWithAllHostsCleared) {
  for (int seed = 1; seed <= seeds; ++seed) {
    FaultCampaign campaign = draw_fabric(seed);
    SimulatedCluster& cluster = campaign.cluster;
    const FabricShape& shape = cluster.fabric.shape;
    if (!shape.routes_by_destination && seed % 2 == 0)
      cluster.asked.workloads[0].settings.transport = Transport::tcp;
    const auto judgement = cluster.run();
    EXPECT_EQ(judgement.verdict.verdict, Verdict::pass)
        << seed << ": " << judgement.verdict.reason << "; " << join(named(judgement));
    EXPECT_EQ(cluster.classifier(judgement), std::string(shape.hosts, 'g')) << seed;
  }
}

TEST(FabricShapes, FaultsDrainNoHealthyHostAndClearNoBrokenOne) {
  CampaignScore score;
  for (int seed = 1; seed <= seeds; ++seed) {
    FaultCampaign campaign = draw_fabric(seed);
    campaign.draw_faults(3);
    campaign.run(score);
  }
  EXPECT_GT(score.right, seeds / 2);
  EXPECT_THAT(score.healthy_hosts_drained, IsEmpty());
  EXPECT_THAT(score.broken_hosts_cleared, IsEmpty());
}

}  // namespace
}  // namespace fabricmark::fabric_shapes_test
