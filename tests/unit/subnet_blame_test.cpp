// Blame on simulated InfiniBand subnets, whose forwarding tables are known.

#include "tests/unit/drawn_fabric.hpp"
#include "tests/unit/verdict_support.hpp"

namespace fabricmark::subnet_blame_test {
namespace {

using testing::Each;
using testing::Not;
using Wire = SimulatedFabric::Wire;

constexpr FabricShape fat_tree{
    .hosts = 16, .hosts_per_leaf = 4, .spines = 4, .tables = Dealing::in_turn};
constexpr FabricShape three_tiers{.hosts = 64,
                                  .hosts_per_leaf = 4,
                                  .spines = 4,
                                  .leaves_per_pod = 4,
                                  .cores_per_spine = 4,
                                  .tables = Dealing::in_turn};

std::string name_of_link(const SimulatedCluster& cluster, const Wire& wire) {
  return fmt::format("the link {} port {} -> {} port {}", cluster.fabric.names[wire.from],
                     wire.port, cluster.fabric.names[wire.to], wire.to_port);
}

std::int64_t links_that_are(HostStanding standing, const Judgement& judgement) {
  return std::ranges::count(judgement.links, standing, &LinkVerdict::standing);
}

TEST(SubnetBlame, ALinkIsNamedWithBothPortsByOtherPartners) {
  for (const auto& [damage, kind] : {std::pair(Wire{.speed = 0.5}, "slow"),
                                     {{.loss = 0.001}, "lossy"},
                                     {{.loss = 1}, "unreachable"}}) {
    for (const auto& [from, to] :
         {std::pair("leaf1", "spine2"), {"spine1", "leaf3"}, {"spine5", "core2"}}) {
      SimulatedCluster cluster(three_tiers, Topo::subnet, quick_pairs);
      Wire& wire = cluster.fabric.trunk(from, to);
      wire.speed = damage.speed;
      wire.loss = damage.loss;
      const auto judgement = cluster.run();
      ASSERT_THAT(named(judgement), ElementsAre(name_of_link(cluster, wire) + " is " + kind));
      EXPECT_THAT(judgement.findings[0].evidence, HasSubstr("are fine around it"));
      EXPECT_EQ(cluster.classifier(judgement), std::string(64, 'g'));
    }
  }
}

TEST(SubnetBlame, TheDataOfAReadCrossesTheLinksOfItsTargetsRoute) {
  SimulatedCluster cluster(fat_tree, Topo::subnet,
                           R"({"pattern": "pairs", "schedule": "quick", "op": "read"})");
  Wire& wire = cluster.fabric.trunk("leaf1", "spine2");
  wire.speed = 0.5;
  EXPECT_THAT(named(cluster.run()), ElementsAre(name_of_link(cluster, wire) + " is slow"));
}

TEST(SubnetBlame, AHealthySubnetHasEachLinkClearedInFewWindowsWithItsBytes) {
  constexpr FabricShape oversubscribed{
      .hosts = 64, .hosts_per_leaf = 16, .spines = 2, .tables = Dealing::in_turn};
  for (const FabricShape& shape : {fat_tree, three_tiers, oversubscribed}) {
    SimulatedCluster cluster(shape, Topo::subnet, quick_pairs);
    const auto judgement = cluster.run();
    EXPECT_EQ(judgement.verdict.verdict, Verdict::pass) << judgement.verdict.reason;
    EXPECT_EQ(cluster.classifier(judgement), std::string(shape.hosts, 'g'));
    EXPECT_LE(cluster.retest_windows, 5);
    EXPECT_EQ(cluster.readings, 1);
    int wire = cluster.fabric.first_trunk;
    ASSERT_EQ(std::ssize(judgement.links), std::ssize(cluster.fabric.wires) - wire);
    for (const LinkVerdict& link : judgement.links) {
      EXPECT_EQ(link.standing, HostStanding::good) << link.switch_name << " " << link.port;
      EXPECT_EQ(link.bytes, cluster.bytes_on_wires[wire++]);
    }
  }
}

TEST(SubnetBlame, TrunksThatAreAllSlowAreClearedOnlyIfThatIsTheirNominalRate) {
  for (const bool by_design : {false, true}) {
    SimulatedCluster cluster({.hosts = 9, .hosts_per_leaf = 3, .trunk_speed = by_design ? 0.5 : 1},
                             Topo::subnet, quick_pairs);
    for (int wire = cluster.fabric.first_trunk; wire < std::ssize(cluster.fabric.wires); ++wire)
      cluster.fabric.wires[wire].speed = 0.5;
    EXPECT_EQ(links_that_are(HostStanding::good, cluster.run()) > 0, by_design);
  }
}

TEST(SubnetBlame, OnEthernetALinkHasTheBytesOfTheTracedKeys) {
  SimulatedCluster cluster({.hosts = 8, .hosts_per_leaf = 2}, Topo::cables, quick_pairs);
  int wire = cluster.fabric.first_trunk;
  const auto judgement = cluster.run();
  ASSERT_EQ(judgement.links.size(), 16);
  for (const LinkVerdict& link : judgement.links)
    EXPECT_EQ(link.bytes, cluster.bytes_on_wires[wire++]);
}

TEST(SubnetBlame, ANicThatGoesBadLaterIsNotTakenForTheLinkBeforeIt) {
  for (int window = 0; window < 7; ++window) {
    SimulatedCluster cluster(fat_tree, Topo::subnet, quick_pairs);
    const auto judgement = cluster.run([&](const Situation& flow) {
      return Fate{flow.to == 5 && flow.window >= window ? 0.5 : 1};
    });
    EXPECT_THAT(named(judgement), Each(HasSubstr("gpu005"))) << window;
  }
}

TEST(SubnetBlame, AHostAloneOnItsLeafIsNotDrainedForTheCableThatAllItsTrafficTakes) {
  for (const Wire& damage : {Wire{.speed = 0.5}, {.loss = 0.001}, {.loss = 1}}) {
    SimulatedCluster cluster({.hosts = 8, .hosts_per_leaf = 1, .spines = 4}, Topo::subnet,
                             quick_pairs);
    const int down = cluster.fabric.route({0, 3}).at(2);
    for (const int wire : {down, down ^ 1}) {
      cluster.fabric.wires[wire].speed = damage.speed;
      cluster.fabric.wires[wire].loss = damage.loss;
    }
    const auto judgement = cluster.run();
    EXPECT_EQ(judgement.verdict.verdict, Verdict::fail);
    EXPECT_THAT(cluster.classifier(judgement), Not(HasSubstr("b"))) << join(named(judgement));
  }
}

TEST(SubnetBlame, UnderAdaptiveRoutingNoCableIsNamedOrCleared) {
  FabricShape shape = fat_tree;
  shape.sprays = true;
  SimulatedCluster cluster(shape, Topo::subnet, quick_pairs);
  cluster.fabric.trunk("leaf1", "spine2").loss = 0.01;
  const auto judgement = cluster.run();
  ASSERT_THAT(named(judgement), ElementsAre("the uplinks of leaf1 are lossy (tx)"));
  EXPECT_THAT(judgement.findings[0].evidence, HasSubstr("routes adaptively"));
  EXPECT_THAT(judgement.findings[0].next_step, HasSubstr("counters"));
  EXPECT_EQ(links_that_are(HostStanding::untested, judgement), 32);
  EXPECT_EQ(cluster.readings, 0);
}

TEST(SubnetBlame, TablesThatNoReadingConfirmsOnlySuggestALink) {
  for (const Topo topology : {Topo::dumped_subnet, Topo::subnet}) {
    SimulatedCluster cluster(fat_tree, topology, full_pairs);
    cluster.answers_management = false;
    Wire& wire = cluster.fabric.trunk("leaf1", "spine2");
    wire.speed = 0.2;
    const auto judgement = cluster.run();
    EXPECT_EQ(judgement.verdict.verdict, Verdict::fail);
    EXPECT_EQ(links_that_are(HostStanding::untested, judgement), 32);
    ASSERT_THAT(named(judgement), Each(Not(HasSubstr("the link"))));
    EXPECT_THAT(judgement.findings.at(0).evidence, HasSubstr(name_of_link(cluster, wire)));
    EXPECT_EQ(cluster.classifier(judgement), std::string(16, 'g'));
  }
}

TEST(SubnetBlame, RoutesThatChangeAccuseAndClearNoLinkUntilTheNextCase) {
  SimulatedCluster cluster(fat_tree, Topo::subnet, quick_pairs);
  Wire& wire = cluster.fabric.trunk("leaf1", "spine2");
  wire.speed = 0.5;
  const auto first = cluster.run([&](const Situation& flow) {
    cluster.fabric.sweeps = flow.window >= 1 ? 1 : 0;
    return healthy;
  });
  EXPECT_THAT(named(first), testing::Contains("the cluster: rerouted?"));
  EXPECT_EQ(links_that_are(HostStanding::untested, first), 32);
  EXPECT_EQ(cluster.classifier(first), std::string(16, 'g'));
  EXPECT_EQ(named(cluster.case_judge->judge(*cluster.tally, cluster.asked)), named(first));

  cluster.case_judge->remember(*cluster.tally, cluster.asked, {});
  cluster.asked = load_scenario({"s.json", full_pairs, {}}, Transport::rc).cases.at(0);
  EXPECT_THAT(named(cluster.run()), ElementsAre(name_of_link(cluster, wire) + " is slow"));
}

TEST(SubnetBlame, ALinkThatTheSetUpHasNamedIsNotAccusedAgain) {
  for (const bool sprays : {false, true}) {
    for (const char* scenario : {quick_pairs, R"({"pattern": "all_to_all"})"}) {
      FabricShape shape = fat_tree;
      shape.sprays = sprays;
      SimulatedCluster cluster(shape, Topo::subnet, scenario);
      Wire& wire = cluster.fabric.trunk("leaf1", "spine2");
      wire.speed = cluster.fabric.trunk("spine2", "leaf1").speed = 0.1;
      cluster.set_up = {{.kind = FindingKind::narrow_link,
                         .severity = Verdict::fail,
                         .part = PartKind::link,
                         .switch_name = "leaf1",
                         .port = wire.port,
                         .peer_switch = "spine2",
                         .peer_port = wire.to_port}};
      const auto judgement = cluster.run();
      EXPECT_THAT(named(judgement), IsEmpty()) << sprays << scenario;
      EXPECT_THAT(cluster.case_judge->memory().resting_in(cluster.asked).names, IsEmpty());
      if (scenario != quick_pairs) continue;
      EXPECT_EQ(cluster.classifier(judgement), std::string(16, 'g')) << sprays;
      EXPECT_EQ(links_that_are(HostStanding::bad, judgement), 2);
      EXPECT_EQ(links_that_are(HostStanding::good, judgement), sprays ? 0 : 30);
    }
  }
}

TEST(SubnetBlame, ANicBehindANarrowTrunkIsNotClearedByALimitThatItMissed) {
  SimulatedCluster cluster({.hosts = 8, .hosts_per_leaf = 4, .spines = 1}, Topo::subnet,
                           R"({"pattern": "ring", "min_gbps": 370})");
  Wire& wire = cluster.fabric.trunk("leaf1", "spine1");
  wire.speed = cluster.fabric.trunk("spine1", "leaf1").speed = 0.25;
  cluster.set_up = {{.kind = FindingKind::narrow_link,
                     .severity = Verdict::fail,
                     .part = PartKind::link,
                     .switch_name = "leaf1",
                     .port = wire.port,
                     .peer_switch = "spine1",
                     .peer_port = wire.to_port}};
  EXPECT_EQ(cluster.classifier(cluster.run()), "ugguuggu");
}

TEST(SubnetBlame, ATracedTrunkGoesByTheNameThatLldpGivesItsLeaf) {
  for (const auto& [from, to] : {std::pair("leaf3", "spine2"), {"spine2", "leaf3"}}) {
    SimulatedCluster cluster({.hosts = 8, .hosts_per_leaf = 2}, Topo::leaves, quick_pairs);
    cluster.fabric.trunk(from, to).speed = 0.3;
    EXPECT_THAT(named(cluster.run()),
                ElementsAre(testing::AllOf(HasSubstr("the link"), HasSubstr("leaf3"))));
  }
}

TEST(SubnetBlame, RandomFaultsOnRandomSubnetsAccuseAndClearNothingWrongly) {
  CampaignScore score;
  for (int seed = 1; seed <= 100; ++seed) {
    FaultCampaign campaign = draw_fabric(seed, Topo::subnet);
    campaign.draw_faults(3);
    campaign.run(score);
  }
  EXPECT_GT(score.right, 60);
  EXPECT_THAT(score.healthy_hosts_drained, IsEmpty());
  EXPECT_THAT(score.broken_hosts_cleared, IsEmpty());
  EXPECT_THAT(score.healthy_links_accused, IsEmpty());
  EXPECT_THAT(score.broken_links_cleared, IsEmpty());
}

}  // namespace
}  // namespace fabricmark::subnet_blame_test
