// Blame between switches, on simulated fabrics.

#include <rapidcheck.h>
#include <regex>
#include "tests/unit/fault_campaign.hpp"
#include "tests/unit/verdict_support.hpp"

namespace fabricmark::link_blame_test {
namespace {

constexpr FabricShape small_clos{.hosts = 8, .hosts_per_leaf = 2};

TEST(LinkBlame, ACableIsNamedWithItsDirectionAndAKeyThatShowsIt) {
  for (const auto& [damage, kind] : {std::pair(SimulatedFabric::Wire{.speed = 0.5}, "slow"),
                                     {{.loss = 0.02}, "lossy"},
                                     {{.loss = 1}, "unreachable"}}) {
    for (const auto& [from, to] : {std::pair("leaf1", "spine2"), {"spine1", "leaf3"}}) {
      for (const int parallel : {1, 2}) {
        FabricShape shape = small_clos;
        shape.parallel_links = parallel;
        SimulatedCluster cluster(shape, Topo::cables, quick_pairs);
        auto& wire = cluster.fabric.trunk(from, to, parallel - 1);
        wire.speed = damage.speed;
        wire.loss = damage.loss;
        const auto judgement = cluster.run();
        ASSERT_THAT(named(judgement),
                    ElementsAre(fmt::format("the link {} port {} -> {} port {} is {}", from,
                                            wire.port, to, wire.to_port, kind)));
        EXPECT_EQ(cluster.classifier(judgement), "gggggggg");
        const ObservationRecord& shown = judgement.findings[0].observations.at(0);
        EXPECT_THAT(judgement.findings[0].reproduce,
                    HasSubstr(fmt::format("--flow_label={} ", shown.src_port - roce_port_base)));
        if (damage.loss < 1) {
          const auto route = cluster.fabric.route(
              {shown.transmitter, shown.receiver, {shown.src_port, shown.dst_port}});
          EXPECT_THAT(route, testing::Contains(&wire - cluster.fabric.wires.data()));
        }
      }
    }
  }
}

TEST(LinkBlame, WithoutATopologyALinkGoesByTheAddressOfItsFarPort) {
  SimulatedCluster cluster(small_clos, Topo::none, quick_pairs);
  auto& wire = cluster.fabric.trunk("spine2", "leaf3");
  wire.speed = 0.3;
  const auto judgement = cluster.run();
  ASSERT_EQ(judgement.findings.size(), 1);
  EXPECT_EQ(judgement.findings[0].part, PartKind::link);
  EXPECT_EQ(judgement.findings[0].peer_port,
            cluster.fabric.address_of(static_cast<int>(&wire - cluster.fabric.wires.data())));
}

TEST(LinkBlame, FlowsThatAreSlowByChanceAccuseNoPartBesideTheBadLink) {
  for (const char* leaf : {"leaf1", "leaf2", "leaf3"}) {
    for (const char* spine : {"spine1", "spine2"}) {
      for (const int parallel : {0, 1}) {
        for (Rank sender = 0; sender < 6; ++sender) {
          SimulatedCluster cluster({.hosts = 6, .hosts_per_leaf = 2, .parallel_links = 2},
                                   Topo::cables, quick_pairs);
          auto& wire = cluster.fabric.trunk(spine, leaf, parallel);
          wire.speed = 0.25;
          const auto judgement = cluster.run([&](const Situation& flow) {
            return Fate{.speed = !flow.retest && flow.from == sender ? 0.75 : 1};
          });
          EXPECT_THAT(cluster.classifier(judgement), testing::Not(HasSubstr("b")));
          auto links = named(judgement);
          std::erase_if(links, [](const auto& name) { return !name.starts_with("the link"); });
          EXPECT_THAT(links, ElementsAre(fmt::format("the link {} port {} -> {} port {} is slow",
                                                     spine, wire.port, leaf, wire.to_port)));
        }
      }
    }
  }
}

TEST(LinkBlame, ASpineThatIsBadThroughoutIsOneFinding) {
  for (const Topo topology : {Topo::none, Topo::leaves, Topo::cables}) {
    SimulatedCluster cluster(small_clos, topology, quick_pairs);
    for (const char* leaf : {"leaf1", "leaf2", "leaf3", "leaf4"})
      cluster.fabric.trunk("spine2", leaf).loss = 0.02;
    const auto judgement = cluster.run();
    ASSERT_EQ(judgement.findings.size(), 1) << join(named(judgement));
    EXPECT_EQ(judgement.findings[0].part, PartKind::whole_switch);
    EXPECT_EQ(cluster.classifier(judgement), "gggggggg");
  }
}

TEST(LinkBlame, OneFastRetestDoesNotMakeSlowerTrunksLookFaulty) {
  SimulatedCluster cluster({.hosts = 9, .hosts_per_leaf = 3, .trunk_speed = 0.6}, Topo::cables,
                           quick_pairs);
  cluster.asked.workloads[0].settings.transport = Transport::tcp;
  int fast = 0;
  const auto judgement = cluster.run([&](const Situation& flow) {
    const bool crosses = cluster.fabric.leaf_of(flow.from) != cluster.fabric.leaf_of(flow.to);
    return Fate{.speed = flow.retest && crosses && fast++ == 0 ? 1.25 : 1};
  });
  EXPECT_GT(fast, 0);
  EXPECT_THAT(named(judgement), IsEmpty());
}

TEST(LinkBlame, AHealthyFabricPassesAndEachOfItsLinksIsCleared) {
  for (const FabricShape& shape : {small_clos,
                                   {.hosts = 64, .hosts_per_leaf = 16, .spines = 4},
                                   {.hosts = 9, .hosts_per_leaf = 3, .trunk_speed = 0.5}}) {
    for (const Topo topology : {Topo::none, Topo::cables}) {
      SimulatedCluster cluster(shape, topology, quick_pairs);
      // Across slower trunks no flow can meet RC's default floors, which rightly warn.
      if (shape.trunk_speed < 1) cluster.asked.workloads[0].settings.transport = Transport::tcp;
      const auto judgement = cluster.run();
      EXPECT_THAT(named(judgement), IsEmpty());
      EXPECT_EQ(judgement.verdict.verdict, Verdict::pass)
          << shape.hosts << judgement.verdict.reason;
      EXPECT_EQ(cluster.classifier(judgement), std::string(shape.hosts, 'g'));
      EXPECT_EQ(std::ranges::count(judgement.links, HostStanding::good, &LinkVerdict::standing),
                std::ssize(cluster.fabric.cables()));
      // The retests try links, and do not repeat the flows that collided.
      EXPECT_LE(cluster.retest_windows, 4);
    }
  }
}

TEST(LinkBlame, BehindSilentSwitchesTheStretchIsNamedAndNoLinkIsCleared) {
  SimulatedCluster cluster({.hosts = 16, .hosts_per_leaf = 4, .answers_traces = false},
                           Topo::cables, full_pairs);
  cluster.fabric.shape.routes_by_destination = true;
  cluster.fabric.trunk("leaf1", "spine2").speed = 0.2;
  const auto judgement = cluster.run();
  EXPECT_EQ(judgement.verdict.verdict, Verdict::fail);
  EXPECT_THAT(named(judgement), testing::Each(HasSubstr("leaf1")));
  EXPECT_EQ(std::ranges::count(judgement.links, HostStanding::untested, &LinkVerdict::standing),
            16);
  EXPECT_EQ(cluster.classifier(judgement), std::string(16, 'g'));
}

TEST(LinkBlame, RetestsThatMayCollideOnUnknownLinksAccuseNothing) {
  const FabricShape rails_on_one_leaf{
      .hosts = 16, .rails = 4, .hosts_per_leaf = 4, .rails_share_leaves = true};
  const FabricShape thin_core{
      .hosts = 32, .hosts_per_leaf = 2, .leaves_per_pod = 8, .cores_per_spine = 1};
  for (FabricShape shape : {rails_on_one_leaf, thin_core}) {
    shape.answers_traces = false;
    for (const Topo topology : {Topo::none, Topo::leaves}) {
      for (int seed = 1; seed <= 5; ++seed) {
        SimulatedCluster cluster(shape, topology, quick_pairs);
        cluster.random = Random(seed_of({seed}));
        const auto judgement = cluster.run();
        EXPECT_THAT(named(judgement), IsEmpty()) << shape.hosts << " " << seed;
        EXPECT_EQ(judgement.verdict.verdict, Verdict::pass) << judgement.verdict.reason;
        EXPECT_EQ(cluster.classifier(judgement), std::string(shape.hosts, 'g'));
      }
    }
  }
}

TEST(LinkBlame, WhereOneKeyTakesSeveralRoutesNoCableIsNamedOrCleared) {
  for (const Topo topology : {Topo::none, Topo::cables}) {
    SimulatedCluster cluster({.hosts = 16, .hosts_per_leaf = 4, .spines = 4, .sprays = true},
                             topology, quick_pairs);
    cluster.fabric.trunk("leaf1", "spine2").loss = 0.01;
    const auto judgement = cluster.run();
    EXPECT_EQ(judgement.verdict.verdict, Verdict::fail);
    const std::string leaf = topology == Topo::cables ? "leaf1" : "10.0.0.0";
    ASSERT_THAT(named(judgement), ElementsAre(HasSubstr(leaf)));
    EXPECT_NE(judgement.findings[0].part, PartKind::link);
    EXPECT_THAT(judgement.findings[0].evidence, HasSubstr("no cable can be named"));
    EXPECT_EQ(std::ranges::count(judgement.links, HostStanding::untested, &LinkVerdict::standing),
              std::ssize(judgement.links));
    EXPECT_EQ(cluster.classifier(judgement), std::string(16, 'g'));
  }
}

TEST(LinkBlame, ANicThatIsBarelySlowIsNotDrainedForASlowTrunk) {
  SimulatedCluster cluster({.hosts = 6, .hosts_per_leaf = 3}, Topo::leaves, quick_pairs);
  cluster.fabric.shape.routes_by_destination = true;
  const auto judgement = cluster.run([](auto& flow) {
    return Fate{flow.to != 5 ? 1 : flow.from < 3 ? 0.4 : 0.94};
  });
  EXPECT_THAT(named(judgement), ElementsAre("gpu005:mlx5_0 is slow (rx)?"));
  EXPECT_NEAR(judgement.findings[0].measured.value_or(0), 0.94 * SimulatedCluster::healthy_gbps, 1);
  EXPECT_THAT(cluster.classifier(judgement), testing::MatchesRegex("[gu]{5}u"));
}

TEST(LinkBlame, BadUplinksDrainNoHostWhereNothingIsKnownOfTheFabric) {
  for (const auto& [scenario, hosts] : {std::pair(quick_pairs, 32), {full_pairs, 24}}) {
    for (const Fate fault : {cut_off, Fate{0.5}, Fate{.loss = 0.001}}) {
      for (const int stride : {1, 5}) {
        SimulatedCluster cluster(hosts, 1, scenario);
        cluster.fabric.shape.routes_by_destination = true;
        // The hosts of the leaf need not be neighbours in rank.
        const auto is_on_leaf = [&](Rank rank) {
          return rank % stride == 0 && rank / stride >= 1 && rank / stride <= 4;
        };
        const auto judgement = cluster.run([&](auto& flow) {
          return is_on_leaf(flow.from) != is_on_leaf(flow.to) ? fault : healthy;
        });
        EXPECT_NE(judgement.verdict.verdict, Verdict::pass);
        EXPECT_EQ(cluster.classifier(judgement).find('b'), std::string::npos)
            << join(named(judgement));
      }
    }
  }
}

/// All that reaches a NIC from other leaves comes down one cable, and its neighbours in rank are on
/// other leaves.
TEST(LinkBlame, OnInfinibandADownlinkIsNotTakenForTheNicBehindIt) {
  const FabricShape shape{.hosts = 63,
                          .hosts_per_leaf = 3,
                          .spines = 16,
                          .routes_by_destination = true,
                          .hosts_in_leaf_order = false};
  for (const SimulatedFabric::Wire& damage :
       {SimulatedFabric::Wire{.speed = 0.5}, {.loss = 0.001}, {.loss = 1}}) {
    for (const bool is_the_nic : {false, true}) {
      SimulatedCluster cluster(shape, Topo::none, quick_pairs);
      const auto route = cluster.fabric.route({1, 21});
      auto& wire = cluster.fabric.wires[route.at(is_the_nic ? 3 : 2)];
      wire.speed = damage.speed;
      wire.loss = damage.loss;
      const auto judgement = cluster.run();
      EXPECT_EQ(judgement.verdict.verdict, Verdict::fail);
      EXPECT_EQ(cluster.classifier(judgement).find('b'), is_the_nic ? 21 : std::string::npos)
          << join(named(judgement));
    }
  }
}

TEST(LinkBlame, ALeafIsToldFromItsUplinksAndDrainsNoHost) {
  const FabricShape shape{.hosts = 32, .hosts_per_leaf = 8, .spines = 8};
  SimulatedCluster slow(shape, Topo::cables, full_pairs);
  const auto judgement =
      slow.run([](auto& flow) { return Fate{flow.from / 8 == 1 || flow.to / 8 == 1 ? 0.3 : 1}; });
  EXPECT_THAT(named(judgement), ElementsAre("switch leaf2 is slow"));

  SimulatedCluster restarting(shape, Topo::cables, quick_pairs);
  const auto restarted = restarting.run(
      [](auto& flow) { return Fate{.link_down = flow.to / 8 == 1 && flow.window < 2}; });
  EXPECT_THAT(named(restarted), ElementsAre("switch leaf2 is intermittent"));
  EXPECT_EQ(restarting.classifier(restarted).find('b'), std::string::npos);
}

TEST(LinkBlame, AFaultyLeafThatOnlyTracesShowClearsNoneOfItsHosts) {
  SimulatedCluster cluster({.hosts = 16, .hosts_per_leaf = 4}, Topo::none, full_pairs);
  const Judgement healthy_case = cluster.run();
  SimulatedCluster later({.hosts = 16, .hosts_per_leaf = 4}, Topo::none, full_pairs);
  Judgement judgement = later.run(
      [](auto& flow) { return Fate{.loss = flow.from / 4 == 1 || flow.to / 4 == 1 ? 0.03 : 0}; });
  ASSERT_THAT(named(judgement), ElementsAre(testing::MatchesRegex("switch .* is lossy")));
  judgement.clearances = healthy_case.clearances;
  EXPECT_EQ(later.classifier(judgement), "gggguuuugggggggg");
}

TEST(LinkBlame, CollisionsDoNotExplainACutCable) {
  for (const int hosts : {8, 12, 16}) {
    SimulatedCluster cluster({.hosts = hosts, .hosts_per_leaf = hosts / 2}, Topo::cables,
                             R"({"pattern": "bisection", "qps": 1})");
    cluster.fabric.trunk("leaf1", "spine2").loss = cluster.fabric.trunk("spine2", "leaf1").loss = 1;
    EXPECT_THAT(named(cluster.run()), testing::Contains(HasSubstr("unreachable"))) << hosts;
  }
}

constexpr FabricShape three_tiers{.hosts = 64,
                                  .rails = 2,
                                  .hosts_per_leaf = 4,
                                  .spines = 4,
                                  .leaves_per_pod = 8,
                                  .cores_per_spine = 8};

TEST(BlameSimulation, NamesRandomFaultsOnThreeTiersAndNothingElse) {
  CampaignScore score;
  for (int seed = 1; seed <= 20; ++seed) {
    FaultCampaign campaign(three_tiers, Topo::cables, seed);
    campaign.draw_faults(5);
    campaign.run(score);
  }
  EXPECT_GT(score.right, 30);
  EXPECT_THAT(score.wrongly_accused, IsEmpty());
  EXPECT_THAT(score.missed, IsEmpty());
  EXPECT_THAT(score.wrong_verdicts, IsEmpty());
}

TEST(BlameSimulation, SilentSwitchesAndSprayedPacketsDrainNoHealthyHost) {
  CampaignScore score;
  for (int seed = 1; seed <= 12; ++seed) {
    FabricShape shape = three_tiers;
    shape.sprays = seed % 2 == 0;
    shape.answers_traces = shape.sprays;
    FaultCampaign campaign(shape, static_cast<Topo>(seed % 3), seed);
    campaign.draw_faults(5);
    campaign.run(score);
  }
  EXPECT_THAT(score.healthy_hosts_drained, IsEmpty());
  EXPECT_THAT(score.broken_hosts_cleared, IsEmpty());
}

/// Counts the rows again, apart from the code that makes the words.
void check_counts(const Finding& finding, const Judgement& judgement, const CaseTally& tally) {
  std::set<std::tuple<Rank, Rank, int, int>> paths;
  std::set<Rank> partners;
  std::map<FindingKind, int> retests;
  int tries = 0;
  for (const ObservationRecord& row : finding.observations) {
    RC_ASSERT(row.finding == finding.number);
    const KeyedPath path{row.transmitter, row.receiver, {row.src_port, row.dst_port}};
    RC_ASSERT(std::ranges::count_if(tally.log().observations(), [&](const Observation& each) {
                return each.window == row.window && each.path == path && each.retest == row.retest;
              }) == 1);
    if (!row.through) continue;
    if (row.retest) {
      ++tries;
      ++retests[row.symptom];
      RC_ASSERT(std::ranges::count_if(judgement.retests, [&](const RetestRecord& each) {
                  return each.window == row.window && each.transmitter == row.transmitter &&
                         each.symptom == row.symptom;
                }) == 1);
    }
    if (row.symptom == FindingKind::none) continue;
    paths.emplace(row.transmitter, row.receiver, row.src_port, row.dst_port);
    for (const Rank end : {row.transmitter, row.receiver}) {
      if (fmt::format("gpu{:03}", end) != finding.host) partners.insert(end);
    }
  }
  // Every whole number that stands before a word is a count, and must be one of these.
  const std::regex count(R"((?:^| )(\d+)(?: of (\d+))? (?!Gb|of )([a-z]+))");
  int checked = 0;
  for (std::sregex_iterator each(finding.evidence.begin(), finding.evidence.end(), count), end;
       each != end; ++each, ++checked) {
    const std::string noun = (*each)[3];
    const int number = std::stoi((*each)[1]);
    if (noun.starts_with("retest")) {
      RC_ASSERT(std::stoi((*each)[2]) == tries);
      RC_ASSERT(number == retests[finding.kind]);
    } else {
      RC_ASSERT(noun.starts_with("partner") || noun.starts_with("path"));
      RC_ASSERT(number == (noun.starts_with("partner") ? std::ssize(partners) : std::ssize(paths)));
    }
  }
  RC_ASSERT(checked >= (finding.observations.empty() ? 0 : tries > 0 ? 2 : 1));
}

TEST(BlameSimulation, EveryCountInAFindingIsThatOfItsRows) {
  EXPECT_TRUE(rc::check([](std::uint16_t seed, bool silent) {
    FaultCampaign campaign(
        {.hosts = 16, .hosts_per_leaf = 4, .spines = 3, .answers_traces = !silent},
        static_cast<Topo>(seed % 3), seed);
    campaign.draw_faults(4);
    CampaignScore score;
    const Judgement judgement = campaign.run(score);
    for (const Finding& finding : judgement.findings)
      check_counts(finding, judgement, *campaign.cluster.tally);
  }));
}

TEST(LinkBlame, AnAccusedLinkWithoutAPeerPortIsFoundAgainByItsSwitches) {
  const std::vector<Endpoint> endpoints{{.rank = 0, .host = "a", .switch_name = "leaf0"},
                                        {.rank = 1, .host = "b", .switch_name = "leaf1"}};
  const std::vector<CableRecord> cables{{.from = "leaf0", .port = "1", .to = "spine"},
                                        {.from = "leaf1", .port = "1", .to = "spine"}};
  const Fabric fabric(endpoints, {.cables = cables}, {});
  ASSERT_EQ(fabric.links().size(), 2);
  for (int link = 0; link < 2; ++link) {
    const Part part{PartKind::link, link, Direction::tx};
    EXPECT_TRUE(part_named_by(fabric, finding_about(fabric, part)) == part) << link;
  }
}

}  // namespace
}  // namespace fabricmark::link_blame_test
