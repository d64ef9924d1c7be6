// Which hosts a run clears, accuses or leaves open.

#include "output/soak_text.hpp"
#include "output/standing_text.hpp"
#include "tests/unit/verdict_support.hpp"
#include "verdict/earlier_rates.hpp"

namespace fabricmark::host_classifier_test {
namespace {

TEST(HostClassifier, TwoHostsAreClearedOnlyByALimitOrACeiling) {
  const auto classifier = [](const char* keys) {
    SimulatedCluster cluster(2, 1, fmt::format(R"({{"pattern": "pairs", {}}})", keys));
    return cluster.classifier(cluster.run());
  };
  EXPECT_EQ(classifier(R"("transport": "tcp")"), "uu");
  EXPECT_EQ(classifier(R"("transport": "tcp", "min_gbps": 100)"), "gg");
  EXPECT_EQ(classifier(R"("transport": "rc")"), "gg");
}

TEST(HostClassifier, ReachingAHostOrSendingOneWayClearsNothing) {
  for (const char* scenario :
       {R"({"pattern": "pairs", "expect": "works"})", R"({"pattern": "bisection"})",
        R"({"pattern": "ring", "rate": "1Gbps"})"}) {
    SimulatedCluster cluster(4, 1, scenario);
    EXPECT_EQ(cluster.classifier(cluster.run()), "uuuu") << scenario;
  }
}

TEST(HostClassifier, AnAcceptanceThatLeavesAHostOpenDoesNotPass) {
  SimulatedCluster cluster(2, 1, R"({"pattern": "pairs", "transport": "tcp"})");
  const auto judgement = cluster.run();
  HostClassifier classifier(cluster.header);
  classifier.add_case(*cluster.tally, judgement);
  const RunJudgement run = describe_run(classifier.judge_run({cluster.asked}, {}, true));
  EXPECT_EQ(run.verdict.verdict, Verdict::warn);
  EXPECT_EQ(run.verdict.basis, "over tcp, with no reference for the rates");
  EXPECT_THAT(run.hosts[0].next_step, HasSubstr("beside two healthy hosts"));
}

TEST(HostClassifier, WithoutRetestsAFailureDrainsNobodyAndClearsNeitherEnd) {
  SimulatedCluster cluster(8, 1, R"({"pattern": "ring"})");
  const auto judgement = cluster.run([](auto& flow) {
    return touches(flow, 1) ? cut_off
           : flow.from == 5 ? Fate{.status = FlowStatus::corrupt}
                            : healthy;
  });
  EXPECT_EQ(judgement.verdict.verdict, Verdict::fail);
  EXPECT_THAT(named(judgement), testing::Contains("gpu001:mlx5_0 is unreachable?"));
  EXPECT_EQ(cluster.classifier(judgement), "uuugguug");
}

TEST(HostClassifier, ANicFarBehindItsLikeIsNotClearedByAnyPattern) {
  for (const char* pattern : {"all_to_all", "ring"}) {
    SimulatedCluster cluster(6, 1,
                             fmt::format(R"({{"pattern": "{}", "transport": "tcp"}})", pattern));
    cluster.fabric.wires[SimulatedFabric::wire_to(2)].speed = 0.1;
    const auto judgement = cluster.run();
    EXPECT_EQ(judgement.verdict.verdict, Verdict::warn) << pattern;
    EXPECT_EQ(cluster.classifier(judgement)[2], 'u') << pattern;
    EXPECT_EQ(cluster.classifier(judgement)[4], 'g') << pattern;
  }
}

TEST(HostClassifier, NoLoadOrBusyCpuLowersTheRateThatClearsANic) {
  for (const char* pattern : {"all_to_all", "ring", "pairs"}) {
    for (const bool is_cpu_bound : {false, true}) {
      for (const double speed : {0.25, 0.52, 0.7, 0.85, 0.98}) {
        SimulatedCluster cluster(
            12, 1, fmt::format(R"({{"pattern": "{}", "transport": "tcp"}})", pattern));
        cluster.is_cpu_bound = is_cpu_bound;
        cluster.fabric.wires[SimulatedFabric::wire_to(2)].speed = speed;
        const std::string hosts = cluster.classifier(cluster.run());
        SCOPED_TRACE(fmt::format("{} {} {}: {}", pattern, is_cpu_bound, speed, hosts));
        EXPECT_EQ(hosts[2] == 'g', speed > 0.9);
        EXPECT_EQ(hosts.substr(3), "ggggggggg");
      }
    }
  }
}

TEST(HostClassifier, ANicThatIsOnlyBehindIsToldFromOneWithoutAReference) {
  SimulatedCluster cluster(6, 1, R"({"pattern": "all_to_all"})");
  cluster.fabric.wires[SimulatedFabric::wire_to(2)].speed = 0.7;
  const auto judgement = cluster.run();
  EXPECT_THAT(named(judgement), IsEmpty());
  HostClassifier classifier(cluster.header);
  classifier.add_case(*cluster.tally, judgement);
  const HostVerdict host = describe_run(classifier.judge_run({cluster.asked}, {}, true)).hosts[2];
  EXPECT_THAT(host.reason, HasSubstr("the receiving rate of mlx5_0 was at best 70% of a healthy"));
}

TEST(HostClassifier, AStatedFloorClearsANicThatIsBehindItsPeers) {
  SimulatedCluster cluster(6, 1, R"({"pattern": "pairs", "transport": "tcp", "min_gbps": 200})");
  cluster.is_cpu_bound = true;
  cluster.fabric.wires[SimulatedFabric::wire_to(2)].speed = 0.7;
  EXPECT_EQ(cluster.classifier(cluster.run()), "gggggg");
  EXPECT_EQ(cluster.retest_windows, 0);
}

TEST(HostClassifier, AStatedFloorThatOnlyLoneFlowsMeetClearsNoSlowNic) {
  SimulatedCluster cluster({.hosts = 8, .hosts_per_leaf = 4}, Topo::leaves,
                           R"({"pattern": "pairs", "transport": "tcp", "min_gbps": 300})");
  cluster.is_cpu_bound = true;
  const auto judgement = cluster.run([](auto& flow) {
    return Fate{flow.to == 2 ? 0.3 : flow.retest ? 1 : 0.7};
  });
  EXPECT_NE(cluster.classifier(judgement)[2], 'g');
  EXPECT_EQ(judgement.verdict.verdict, Verdict::fail);
}

TEST(HostClassifier, OnlyMessagesAsLargeAnswerAShortfall) {
  for (const char* pattern : {"all_to_all", "ring"}) {
    SimulatedCluster behind(6, 1, fmt::format(R"({{"pattern": "{}", "size": "1MiB"}})", pattern));
    behind.fabric.wires[SimulatedFabric::wire_to(2)].speed = 0.7;
    const auto shortfall = behind.run();
    for (const auto& [size, standing] :
         {std::pair("4KiB", HostStanding::untested), {"64KiB", HostStanding::good}}) {
      SimulatedCluster other(6, 1, fmt::format(R"({{"pattern": "pairs", "size": "{}"}})", size));
      const auto pass = other.run();
      HostClassifier classifier(behind.header);
      classifier.add_case(*behind.tally, shortfall);
      classifier.add_case(*other.tally, pass);
      EXPECT_EQ(classifier.judge_run({behind.asked}, {}, false).hosts[2].standing, standing)
          << pattern << size;
    }
  }
}

TEST(HostClassifier, ARetestIsHeldToTheRatesOfAFirstRunWhoseCpusWereBusy) {
  for (const double speed : {0.4, 1.0}) {
    const auto build = [] {
      return SimulatedCluster({.hosts = 8, .hosts_per_leaf = 4}, Topo::cables,
                              R"({"pattern": "pairs", "transport": "tcp"})");
    };
    SimulatedCluster first = build();
    first.is_cpu_bound = true;
    first.run();
    const auto locator = first.case_judge->locate_faults(*first.tally, first.asked);
    SimulatedCluster retest = build();
    retest.header.retest.rates = {healthy_rate_in(*first.tally, locator->evidence()).value()};
    const auto judgement = retest.run([&](auto&) { return Fate{speed}; });
    EXPECT_EQ(retest.classifier(judgement), speed == 1 ? "gggggggg" : "uuuuuuuu");
    EXPECT_EQ(std::ranges::count(judgement.links, HostStanding::good, &LinkVerdict::standing),
              speed == 1 ? 8 : 0);
  }
}

TEST(HostClassifier, RetestsClearTheHealthyNicsThatNoiseOrASlowPartnerHeldBack) {
  SimulatedCluster cluster(64, 1, R"({"pattern": "ring", "transport": "tcp", "blame": true})");
  cluster.is_cpu_bound = true;
  cluster.noise = 0.1;
  cluster.fabric.wires[SimulatedFabric::wire_to(2)].speed = 0.5;
  EXPECT_EQ(cluster.classifier(cluster.run()), "ggu" + std::string(61, 'g'));
}

TEST(HostClassifier, ABusyCpuDoesNotLowerTheRateThatClearsALink) {
  SimulatedCluster cluster({.hosts = 16, .hosts_per_leaf = 4, .spines = 4}, Topo::cables,
                           R"({"pattern": "pairs", "transport": "tcp"})");
  cluster.is_cpu_bound = true;
  cluster.fabric.wires[cluster.fabric.first_trunk].speed = 0.5;
  const auto links = cluster.run().links;
  ASSERT_EQ(links.size(), 32U);
  EXPECT_EQ(std::ranges::count(links, HostStanding::good, &LinkVerdict::standing), 31);
}

TEST(HostClassifier, ALinkThatWentDownOrAStallIsSeenInAnyPattern) {
  SimulatedCluster cluster(6, 1, R"({"pattern": "all_to_all"})");
  const auto judgement = cluster.run([](auto& flow) {
    return Fate{.stall_us = touches(flow, 4) ? 5e6 : 10,
                .link_down = flow.from == 0 && flow.to == 1};
  });
  EXPECT_THAT(named(judgement),
              ElementsAre("gpu001:mlx5_0 is intermittent", "gpu004:mlx5_0 is intermittent?"));
  EXPECT_EQ(cluster.classifier(judgement), "gbggug");
}

TEST(HostClassifier, NeitherHostOfAnAmbiguousFindingIsGood) {
  SimulatedCluster cluster(2, 8, full_pairs);
  const auto judgement = cluster.run([](auto& flow) { return Fate{flow.to >= 8 ? 0.5 : 1}; });
  EXPECT_EQ(cluster.classifier(judgement), "uu") << join(named(judgement));
}

TEST(HostClassifier, ASoakDrainsNoNicThatWasOnlyBypassed) {
  SimulatedCluster cluster(3, 1, R"({"pattern": "ring"})");
  Judgement window = cluster.run([](auto&) { return healthy; });
  window.verdict.verdict = Verdict::fail;
  window.findings = {{.kind = FindingKind::bypassed,
                      .host = "gpu001",
                      .device = "mlx5_0",
                      .severity = Verdict::fail}};
  Soak soak(cluster.header.endpoints);
  soak.add(*cluster.tally, window);
  EXPECT_EQ(cluster.classifier(describe_soak(soak.conclude())), "gug");
  window.findings[0].kind = FindingKind::unreachable;
  soak.add(*cluster.tally, window);
  EXPECT_EQ(cluster.classifier(describe_soak(soak.conclude())), "gbg");
}

TEST(HostClassifier, ASlowNicHasRecoveredOnlyOnceAWindowClearsIt) {
  SimulatedCluster cluster(6, 1, R"({"pattern": "pairs"})");
  Soak soak(cluster.header.endpoints);
  const Judgement slow = cluster.run([](auto& flow) { return Fate{flow.to == 2 ? 0.3 : 1}; });
  ASSERT_EQ(soak.add(*cluster.tally, slow).begun.size(), 1);
  Judgement hidden = slow;
  hidden.findings.clear();
  hidden.verdict.verdict = Verdict::pass;
  cluster.run();
  EXPECT_THAT(soak.add(*cluster.tally, hidden).ended, IsEmpty());
  const Judgement mended = cluster.run();
  EXPECT_EQ(soak.add(*cluster.tally, mended).ended.size(), 1);
}

TEST(HostClassifier, ASoakRemembersWhoMissedALimitInAnyWindow) {
  SimulatedCluster cluster(
      6, 1, R"({"pattern": "ring", "expect": {"max_counters": {"sequence_error": 0}}})");
  cluster.header.counter_names.push_back(
      {CounterSource::hardware, "out_of_sequence", Meaning::sequence_error, "0-5"});
  Soak soak(cluster.header.endpoints);
  for (const Rank counting : {-1, 3, 4}) {
    const auto window = cluster.run([&](auto& flow) {
      return Fate{.loss = flow.to == counting ? 1e-7 : 0, .link_down = flow.to == 0};
    });
    soak.add(*cluster.tally, window);
  }
  // Both ends of a flow count its sequence errors.
  EXPECT_EQ(cluster.classifier(describe_soak(soak.conclude())), "bguuug");
}

}  // namespace
}  // namespace fabricmark::host_classifier_test
