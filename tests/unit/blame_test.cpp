// Blame for NICs and hosts, on one switch.

#include "tests/unit/verdict_support.hpp"

namespace fabricmark::blame_test {
namespace {

TEST(Blame, AHealthyClusterNeedsNoRetest) {
  const auto judgement = SimulatedCluster(7, 2, full_pairs).run([](auto&) { return healthy; });
  EXPECT_EQ(judgement.verdict.verdict, Verdict::pass);
  EXPECT_THAT(judgement.retests, IsEmpty());
  EXPECT_EQ(criterion(judgement, "default_fail_floor").judged, 7 * 6 * 2);
}

TEST(Blame, ATinyMessageTellsASmallMtuFromADeadLink) {
  const auto judgement = SimulatedCluster(6, 1, quick_pairs).run([](auto& flow) {
    return touches(flow, 1) || (flow.to == 4 && flow.traffic != RetestTraffic::tiny) ? cut_off
                                                                                     : healthy;
  });
  EXPECT_THAT(named(judgement), UnorderedElementsAre("gpu001:mlx5_0 is unreachable",
                                                     "gpu004:mlx5_0: small mtu (rx)"));
}

TEST(Blame, ALinkThatDiesLateIsStillNamed) {
  const auto judgement = SimulatedCluster(8, 1, full_pairs).run([](auto& flow) {
    return touches(flow, 3) && flow.window >= 11 ? cut_off : healthy;
  });
  EXPECT_THAT(named(judgement), ElementsAre("gpu003:mlx5_0 is unreachable"));
}

TEST(Blame, NeighboursThatDieLateAreBothNamed) {
  const auto judgement = SimulatedCluster(8, 1, full_pairs).run([](auto& flow) {
    return (touches(flow, 3) || touches(flow, 4)) && flow.window >= 9 ? cut_off : healthy;
  });
  EXPECT_THAT(named(judgement),
              UnorderedElementsAre("gpu003:mlx5_0 is unreachable", "gpu004:mlx5_0 is unreachable"));
}

TEST(Blame, ALinkAtHalfItsRateIsNamedWithItsEvidence) {
  SimulatedCluster cluster(7, 2, full_pairs);
  cluster.header.endpoints[7].link_gbps = 200;
  const auto judgement = cluster.run([](auto& flow) { return Fate{flow.to == 7 ? 0.5 : 1}; });
  ASSERT_THAT(named(judgement), ElementsAre("gpu003:mlx5_1 is slow (rx)"));
  const Finding& finding = judgement.findings[0];
  EXPECT_THAT(finding.evidence, AllOf(HasSubstr("receives at 50% of its peers' rate"),
                                      HasSubstr("a link of 200 Gb/s, not 400")));
  EXPECT_THAT(
      finding.reproduce,
      HasSubstr("ib_write_bw -d mlx5_1 -s 65536 -D 10 -F --report_gbits gpu003  # on gpu00"));
  EXPECT_EQ(cluster.classifier(judgement), "gggbggg");
}

TEST(Blame, ARetestReplaysItsKeyAndIsShorterThanItsCase) {
  SimulatedCluster cluster({6}, Topo::leaves, full_pairs);
  cluster.run([](auto& flow) { return Fate{flow.to == 2 ? 0.5 : 1}; });
  const auto& all = cluster.tally->log().observations();
  const auto retest = std::ranges::find_if(all, &Observation::retest);
  ASSERT_NE(retest, all.end());
  EXPECT_EQ(std::ranges::count(all, retest->path, &Observation::path), 2);
  EXPECT_LT(retest->seconds, 1);
}

TEST(Blame, AFlowThatIsFineAloneNamesNothing) {
  const auto judgement = SimulatedCluster(6, 1, full_pairs).run([](auto& flow) {
    return Fate{!flow.retest && flow.from == 1 && flow.to == 4 ? 0.5 : 1};
  });
  EXPECT_EQ(judgement.verdict.verdict, Verdict::pass);
  EXPECT_EQ(judgement.retests.size(), 1);
}

TEST(Blame, TwoHostsCannotTellTheEndsApart) {
  const auto judgement = SimulatedCluster(2, 1, full_pairs).run([](auto& flow) {
    return Fate{flow.to == 1 ? 0.5 : 1};
  });
  ASSERT_THAT(named(judgement), ElementsAre("the path gpu000:mlx5_0 -> gpu001:mlx5_0 is slow?"));
  EXPECT_EQ(judgement.findings[0].alternatives, "gpu000:mlx5_0, gpu001:mlx5_0");
  EXPECT_EQ(judgement.verdict.verdict, Verdict::fail);
}

TEST(Blame, AnotherRailTellsThemApartIfItCanBeReached) {
  for (const bool rails_connect : {true, false}) {
    const auto judgement = SimulatedCluster(2, 4, full_pairs).run([&](auto& flow) {
      if (!rails_connect && flow.from % 4 != flow.to % 4) return cut_off;
      return touches(flow, 5) ? cut_off : healthy;
    });
    EXPECT_THAT(
        named(judgement),
        ElementsAre(rails_connect ? "gpu001:mlx5_1 is unreachable"
                                  : "the path gpu000:mlx5_1 <-> gpu001:mlx5_1 is unreachable?"));
  }
}

TEST(Blame, TwoDeadNicsOfFiveAreNotTheCluster) {
  for (Rank first = 0; first < 5; ++first) {
    for (Rank other = first + 1; other < 5; ++other) {
      SimulatedCluster cluster(5, 1, quick_pairs);
      const auto judgement = cluster.run([&](auto& flow) {
        return touches(flow, first) || touches(flow, other) ? cut_off : healthy;
      });
      std::string expected = "ggggg";
      expected[first] = expected[other] = 'b';
      EXPECT_EQ(cluster.classifier(judgement), expected) << join(named(judgement));
    }
  }
}

TEST(Blame, WrongBytesWithTwoPartnersNeedNoReplay) {
  const auto judgement = SimulatedCluster(16, 1, full_pairs).run([](auto& flow) {
    return touches(flow, 3) && (flow.retest || flow.window % 3 == 0)
               ? Fate{.status = FlowStatus::corrupt}
               : healthy;
  });
  ASSERT_THAT(named(judgement), ElementsAre("gpu003:mlx5_0 is corrupting"));
  EXPECT_EQ(judgement.findings[0].proof, Proof::direct);
}

TEST(Blame, AFaultThatDoesNotComeAgainAccusesNothingAndClearsNothing) {
  for (const Fate outage : {cut_off, Fate{.speed = 0.6, .stall_us = 4e6}}) {
    SimulatedCluster cluster(8, 1, full_pairs);
    const auto judgement = cluster.run(
        [&](auto& flow) { return touches(flow, 3) && flow.window < 9 ? outage : healthy; });
    EXPECT_THAT(named(judgement), ElementsAre("gpu003:mlx5_0 is intermittent?"));
    EXPECT_EQ(cluster.classifier(judgement), "gggugggg");
  }
}

TEST(Blame, NicsThatAreSlowOnlyUnderLoadAreNotCleared) {
  SimulatedCluster cluster({8, 4}, Topo::leaves, quick_pairs);
  const auto judgement =
      cluster.run([](auto& flow) { return Fate{flow.from / 2 == 4 && !flow.retest ? 0.6 : 1}; });
  ASSERT_THAT(named(judgement),
              ElementsAre("gpu002:mlx5_0 is slow (tx)?", "gpu002:mlx5_1 is slow (tx)?"));
  EXPECT_THAT(judgement.findings[0].evidence, HasSubstr("only under load"));
  EXPECT_EQ(cluster.classifier(judgement), "gguggggg");
}

TEST(Blame, OneSlowFlowBesideCollisionsIsNoSignOfSlownessUnderLoad) {
  // Of the three flows from 3, one goes to the faulty NIC, and one shares its leaf's only uplink.
  SimulatedCluster cluster({.hosts = 8, .hosts_per_leaf = 2, .spines = 1}, Topo::cables,
                           quick_pairs);
  const auto judgement = cluster.run([](auto& flow) {
    return Fate{flow.to == 2 ? 0.4 : flow.from == 3 && !flow.retest ? 0.78 : 1};
  });
  EXPECT_THAT(named(judgement), ElementsAre("gpu002:mlx5_0 is slow (rx)"));
  EXPECT_EQ(cluster.classifier(judgement), "ggbggggg");
}

TEST(Blame, AHostWhoseNicsAreAllSlowIsOneFinding) {
  const auto judgement = SimulatedCluster({8, 4}, Topo::leaves, quick_pairs).run([](auto& flow) {
    return Fate{flow.to / 4 == 2 ? 0.6 : 1};
  });
  EXPECT_THAT(named(judgement), ElementsAre("gpu002 is slow (rx)"));
}

TEST(Blame, LossEverywhereIsTheClusters) {
  for (const char* transport : {"rc", "tcp"}) {
    SimulatedCluster cluster(
        6, 1,
        fmt::format(R"({{"pattern": "pairs", "schedule": "quick", "transport": "{}"}})",
                    transport));
    cluster.noise = 0.1;
    const auto judgement = cluster.run([](auto&) { return Fate{.loss = 0.01}; });
    EXPECT_THAT(named(judgement), testing::Contains("the cluster is lossy")) << transport;
    EXPECT_EQ(cluster.classifier(judgement), "uuuuuu") << transport;
  }
}

TEST(Blame, LossThatPacingEndsIsOurOwn) {
  SimulatedCluster cluster(6, 1,
                           R"({"pattern": "pairs", "schedule": "quick", "transport": "tcp"})");
  const auto judgement = cluster.run([](auto& flow) {
    return Fate{.speed = flow.to == 4 ? 0.5 : 1,
                .loss = flow.traffic == RetestTraffic::paced ? 0 : 0.01};
  });
  EXPECT_THAT(named(judgement), ElementsAre("gpu004:mlx5_0 is slow (rx)"));
  EXPECT_EQ(cluster.classifier(judgement), "ggggbg");
}

TEST(Blame, AnotherJobOrAPausedWorkerAccusesNobody) {
  for (const auto& [fate, finding] :
       {std::pair(Fate{.foreign = 0.5}, "gpu002:mlx5_0 is busy?"),
        {Fate{.speed = 0.5, .paused_us = 5e6}, "gpu002:mlx5_0 is slow (rx)?"}}) {
    SimulatedCluster cluster(6, 1, quick_pairs);
    const auto judgement =
        cluster.run([its = fate](auto& flow) { return flow.to == 2 ? its : healthy; });
    EXPECT_THAT(named(judgement), ElementsAre(finding));
    EXPECT_EQ(cluster.classifier(judgement), "gguggg");
  }
}

TEST(Blame, AHostThatTakesNoConnectionsIsNotSentToCheckItsCable) {
  SimulatedCluster cluster(5, 1, R"({"pattern": "pairs", "transport": "tcp"})");
  const auto judgement = cluster.run([](auto& flow) {
    return flow.to == 2 ? Fate{.status = FlowStatus::connect_failed} : healthy;
  });
  ASSERT_THAT(named(judgement), ElementsAre("gpu002:mlx5_0 is unreachable (rx)?"));
  EXPECT_THAT(judgement.findings[0].next_step, HasSubstr("firewall"));
}

TEST(Blame, IsolatedRailsAreOneFindingAndHideNoDeadNic) {
  const auto judgement =
      SimulatedCluster(5, 3, R"({"pattern": "all_to_all", "blame": true})").run([](auto& flow) {
        return flow.from % 3 != flow.to % 3 || touches(flow, 4) ? cut_off : healthy;
      });
  EXPECT_THAT(named(judgement),
              UnorderedElementsAre("the cluster: isolated rails", "gpu001:mlx5_1 is unreachable"));
}

TEST(Blame, AnOptionalTestAcrossRailsThatAreApartIsSkipped) {
  const auto judgement =
      SimulatedCluster(
          4, 2, R"({"pattern": "permutation", "rails": "all", "optional": true, "blame": true})")
          .run([](auto& flow) { return flow.from % 2 != flow.to % 2 ? cut_off : healthy; });
  EXPECT_EQ(judgement.verdict.verdict, Verdict::skipped);
}

TEST(Blame, UnderFullLoadARetestIsHeldToAHealthyFlowAlone) {
  SimulatedCluster cluster(6, 1, R"({"pattern": "all_to_all", "blame": true})");
  cluster.fabric.wires[SimulatedFabric::wire_to(2)].speed = 0.5;
  const auto judgement = cluster.run();
  EXPECT_THAT(named(judgement), ElementsAre("gpu002:mlx5_0 is slow (rx)"));
  EXPECT_EQ(judgement.retests.at(0).suspect, "the cluster");
}

TEST(Blame, ASlowSenderOfAnIncastIsNamed) {
  for (const Topo topology : {Topo::none, Topo::leaves, Topo::cables}) {
    for (const int hosts_per_leaf : {0, 2, 3}) {
      SimulatedCluster cluster({.hosts = 6, .hosts_per_leaf = hosts_per_leaf}, topology,
                               R"({"pattern": "many_to_one", "blame": true})");
      cluster.fabric.wires[SimulatedFabric::wire_from(4)].speed = 0.02;
      EXPECT_THAT(named(cluster.run()), ElementsAre("gpu004:mlx5_0 is slow (tx)"))
          << hosts_per_leaf;
    }
  }
}

TEST(Blame, UnderFullLoadANicThatLosesFarMoreThanItsLikeIsNotCleared) {
  for (const char* transport : {"rc", "tcp"}) {
    for (const bool blame : {false, true}) {
      SimulatedCluster cluster(
          8, 1,
          fmt::format(R"({{"pattern": "all_to_all", "transport": "{}", "blame": {}}})", transport,
                      blame));
      const auto judgement = cluster.run([](auto& flow) {
        const double overflow = flow.retest ? 0 : 0.0003;
        return Fate{.loss = flow.to == 2 ? 0.012 : overflow};
      });
      EXPECT_THAT(named(judgement), ElementsAre(testing::StartsWith("gpu002:mlx5_0 is lossy")));
      EXPECT_EQ(cluster.classifier(judgement), blame ? "ggbggggg" : "gguggggg");
    }
  }
}

TEST(Blame, UnderFullLoadTwoLossyNicsDoNotHideEachOther) {
  SimulatedCluster cluster(6, 1, R"({"pattern": "all_to_all", "transport": "tcp"})");
  const auto judgement =
      cluster.run([](auto& flow) { return Fate{.loss = flow.to == 1 || flow.to == 3 ? 0.03 : 0}; });
  EXPECT_EQ(cluster.classifier(judgement), "gugugg");
}

TEST(Blame, UnderFullLoadAHostThatIsAloneOnItsLeafIsNotHeldToThoseWithNeighbours) {
  SimulatedCluster cluster({.hosts = 5, .hosts_per_leaf = 4, .spines = 1, .trunk_speed = 0.4},
                           Topo::leaves, R"({"pattern": "all_to_all", "transport": "tcp"})");
  const auto judgement = cluster.run();
  EXPECT_THAT(named(judgement), IsEmpty());
  EXPECT_EQ(cluster.classifier(judgement), "ggggu");
}

TEST(Blame, UnderFullLoadTheSlowHostsOfASmallLeafAreNotTheirOwnReference) {
  struct Layout {
    int hosts;
    int rails;
    const char* classifier;
  };
  for (const auto& [hosts, rails, classifier] :
       {Layout{10, 1, "gggggggguu"}, {9, 1, "ggggggggu"}, {9, 4, "ggggggggu"}}) {
    SimulatedCluster cluster({.hosts = hosts, .rails = rails, .hosts_per_leaf = 4, .spines = 4},
                             Topo::leaves, R"({"pattern": "all_to_all", "rails": "same"})");
    for (Rank rank = 8 * rails; rank < hosts * rails; ++rank)
      cluster.fabric.wires[SimulatedFabric::wire_to(rank)].speed = 0.15;
    const auto judgement = cluster.run();
    EXPECT_EQ(judgement.verdict.verdict, Verdict::warn) << hosts;
    EXPECT_EQ(cluster.classifier(judgement), classifier);
  }
}

TEST(Blame, ARetestClearsAHostThatOversubscriptionHeldBackUnderFullLoad) {
  SimulatedCluster cluster({.hosts = 25, .hosts_per_leaf = 8, .spines = 1}, Topo::leaves,
                           R"({"pattern": "all_to_all", "blame": true})");
  const auto judgement = cluster.run();
  EXPECT_THAT(named(judgement), IsEmpty());
  EXPECT_EQ(cluster.classifier(judgement), std::string(25, 'g'));
}

TEST(Blame, UnderFullLoadANicThatGetsAsMuchFromItsPartnersAsOthersDoIsNoSuspect) {
  for (const double own_speed : {1.0, 0.4}) {
    SimulatedCluster cluster(4, 1, R"({"pattern": "all_to_all"})");
    // One sender outruns the others, which raises every total received but its own.
    const auto judgement = cluster.run([&](auto& flow) {
      if (touches(flow, 2)) return cut_off;
      return Fate{.speed = (flow.from == 1 ? 1 : 0.35) * (flow.to == 1 ? own_speed : 1)};
    });
    EXPECT_EQ(std::ranges::count(named(judgement), "gpu001:mlx5_0 is slow (rx)?"), own_speed < 1);
    EXPECT_EQ(cluster.classifier(judgement)[1], 'u');
  }
}

TEST(Blame, UnderFullLoadSlowPartnersDoNotExcuseANicsLoss) {
  SimulatedCluster cluster(6, 1, R"({"pattern": "all_to_all", "transport": "tcp"})");
  const auto judgement = cluster.run([](auto& flow) {
    if (flow.to == 1) return Fate{.speed = 0.83, .loss = 0.03};
    return Fate{.speed = flow.from == 1 ? 1 : 0.8};
  });
  EXPECT_EQ(cluster.classifier(judgement), "gugggg");
}

TEST(Blame, TheRootsOfIncastsOnOneHostDoNotClearEachOther) {
  const auto judgement =
      SimulatedCluster(6, 4, R"({"pattern": "many_to_one", "rails": "same"})").run();
  EXPECT_THAT(judgement.clearances, IsEmpty());
}

TEST(Blame, WhatAnIncastOverflowsIsNoOnesLossThoughItsSpeedIsNotJudged) {
  for (const char* transport : {"rc", "tcp"}) {
    SimulatedCluster cluster(
        {6}, Topo::leaves,
        fmt::format(R"({{"pattern": "many_to_one", "transport": "{}", "iterations": 1000}})",
                    transport));
    const auto judgement = cluster.run([](auto&) { return Fate{.loss = 0.01}; });
    EXPECT_THAT(named(judgement), IsEmpty()) << transport;
    EXPECT_EQ(judgement.verdict.verdict, Verdict::pass) << transport;
  }
}

TEST(Blame, WithoutRetestsASuspectOnlyWarns) {
  const auto judgement =
      SimulatedCluster({6}, Topo::leaves, R"({"pattern": "pairs", "retests": 0})")
          .run([](auto& flow) { return Fate{flow.to == 2 ? 0.5 : 1}; });
  EXPECT_EQ(judgement.verdict.verdict, Verdict::warn);
  EXPECT_THAT(judgement.findings.at(0).evidence, HasSubstr("not retested"));
}

TEST(Blame, ASingleFlowIsNotSlowBesideItsOwnRepeat) {
  SimulatedCluster cluster(2, 1, R"({"pattern": "one_to_one", "transport": "tcp", "repeat": 2})");
  const auto judgement = cluster.run([](auto& flow) { return Fate{flow.window == 0 ? 1 : 0.5}; });
  EXPECT_EQ(cluster.tally->windows().size(), 2);
  EXPECT_THAT(named(judgement), IsEmpty());
}

TEST(Blame, AnAccusedNicRestsAndIsNotRetestedAgain) {
  SimulatedCluster cluster(6, 1, quick_pairs);
  const auto world = [](auto& flow) { return touches(flow, 2) ? cut_off : healthy; };
  const auto first = cluster.run(world);
  cluster.case_judge->remember(*cluster.tally, cluster.asked, first);
  EXPECT_THAT(cluster.case_judge->memory().resting_in(cluster.asked).groups,
              ElementsAre(0, 0, -1, 0, 0, 0));
  const auto again = cluster.run(world);
  EXPECT_EQ(named(again), named(first));
  EXPECT_THAT(again.retests, IsEmpty());
}

}  // namespace
}  // namespace fabricmark::blame_test
