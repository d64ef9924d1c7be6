// Stated limits and default floors, on small made-up clusters.

#include "results/summary.hpp"
#include "tests/unit/verdict_support.hpp"

namespace fabricmark::limits_test {
namespace {

TEST(Expect, DefaultFloorsAreOnlyForWhatTheNicAloneLimits) {
  const auto verdict_of = [](const std::string& keys) {
    return SimulatedCluster({4}, Topo::leaves, "{" + keys + "}")
        .run([](auto&) { return Fate{0.2}; })
        .verdict.verdict;
  };
  EXPECT_EQ(verdict_of(R"("pattern": "bisection")"), Verdict::fail);
  for (const char* keys :
       {R"("size": "4KiB")", R"("rate": "80Gbps")", R"("validate": true)",
        R"("transport": "uc", "op": "send")", R"("numa": "far")", R"("depth": 1)", R"("qps": 1)",
        R"("memory": "gpu")", R"("expect": "none")", R"("expect": {"min_gbps": 50})",
        R"("working_set": "1GiB")", R"("region_per_qp": true)"})
    EXPECT_EQ(verdict_of(keys), Verdict::pass) << keys;
}

TEST(Expect, AnIncastIsJudgedAtItsRoot) {
  const auto judgement = SimulatedCluster(5, 1, R"({"pattern": "many_to_one",
      "expect": {"min_gbps": 385, "min_tx_gbps": "90 Gb/s", "min_fairness": 0.99, "min_rx_share": "99.5%"}})")
                             .run([](auto& flow) { return Fate{flow.from == 1 ? 0.4 : 1.2}; });
  EXPECT_EQ(criterion(judgement, "min_gbps").outcome, Verdict::pass);
  EXPECT_EQ(criterion(judgement, "min_gbps").judged, 1);
  EXPECT_EQ(criterion(judgement, "min_tx_gbps").missed, 1);
  EXPECT_EQ(criterion(judgement, "min_tx_gbps").detail, "gpu001:mlx5_0 tx");
  EXPECT_NEAR(*criterion(judgement, "min_fairness").worst, 1 / (4 * 0.28), 1e-6);
  EXPECT_EQ(criterion(judgement, "min_rx_share").outcome, Verdict::fail);
}

TEST(Expect, WhatWasNotMeasuredDoesNotPass) {
  SimulatedCluster cluster(
      2, 1,
      R"({"expect": {"min_share": "10%", "max_counters": {"sequence_error": 6, "typo": 0}}})");
  cluster.header.counter_names.push_back(
      {CounterSource::hardware, "out_of_sequence", Meaning::sequence_error, "0-1"});
  for (Endpoint& each : cluster.header.endpoints) each.is_virtual = true;
  const auto judgement = cluster.run([](auto&) { return Fate{.loss = 3e-8}; });
  EXPECT_THAT(criterion(judgement, "min_share").detail, HasSubstr("set link_rate"));
  std::vector<Verdict> outcomes;
  for (const CriterionRecord& each : judgement.criteria) outcomes.push_back(each.outcome);
  EXPECT_THAT(outcomes, ElementsAre(Verdict::fail, Verdict::skipped, Verdict::pass, Verdict::fail));
}

TEST(Expect, MistakesAreRefusedWithTheirPlace) {
  const auto refusal = [](const std::string& text) {
    return complaint([&] { load_scenario({"s.json", text, {}}); });
  };
  EXPECT_THAT(refusal(R"({"expect": {"min_gbs": 3}})"),
              AllOf(HasSubstr("expect.min_gbs"), HasSubstr("min_gbps")));
  EXPECT_THAT(refusal(R"({"expect": {"min_share": 0.9}})"), HasSubstr("with its sign"));
  EXPECT_THAT(refusal(R"({"expect": {"max_p99_us": 5}})"), HasSubstr("nothing is timed"));
  EXPECT_THAT(refusal(R"({"expect": {"link_pcie": "fast"}})"), HasSubstr("gen5x16"));
  EXPECT_THAT(refusal(R"({"expect": {"max_counters": {"drop": -1}}})"), HasSubstr("0 or more"));
  EXPECT_THAT(refusal(R"({"tests": [{"expect": {"nics": 8}}]})"), HasSubstr("top level"));
}

TEST(Expect, AMissThatAllShareIsOneFindingAndFailsOnlyUnderHalfTheCeiling) {
  for (const auto& [speed, verdict] : {std::pair(0.98, Verdict::pass),
                                       {0.93, Verdict::pass},
                                       {0.87, Verdict::warn},
                                       {0.6, Verdict::warn},
                                       {0.4, Verdict::fail}}) {
    SimulatedCluster cluster(4, 1, full_pairs);
    const auto judgement = cluster.run([share = speed](auto&) { return Fate{share}; });
    EXPECT_EQ(judgement.verdict.verdict, verdict) << speed;
    EXPECT_EQ(cluster.classifier(judgement), verdict == Verdict::pass ? "gggg" : "uuuu") << speed;
    if (verdict == Verdict::pass) continue;
    ASSERT_EQ(judgement.findings.size(), 1) << speed;
    EXPECT_EQ(judgement.findings[0].part, PartKind::cluster);
    // Only a miss that warns is offered for acceptance.
    EXPECT_EQ(judgement.findings[0].next_step.find(".min_share=") != std::string::npos,
              verdict == Verdict::warn);
  }
}

TEST(Expect, ANicThatMayBeOnTheOtherSocketIsNotDrainedForItsRate) {
  for (const auto& [speed, classifier] : {std::pair(0.75, "gguggg"), {0.4, "ggbggg"}}) {
    SimulatedCluster cluster(6, 1, full_pairs);
    for (Endpoint& each : cluster.header.endpoints) each.numa_hidden = true;
    const auto judgement =
        cluster.run([slow = speed](auto& flow) { return Fate{touches(flow, 2) ? slow : 1}; });
    EXPECT_EQ(cluster.classifier(judgement), classifier);
    EXPECT_EQ(criterion(judgement, "default_floors").outcome, Verdict::skipped);
  }
}

TEST(Expect, PacketsThatOnlyTheTargetSawOutOfOrderAreNoLoss) {
  SimulatedCluster cluster(6, 1, full_pairs);
  const auto judgement =
      cluster.run([](auto& flow) { return Fate{.reordered = flow.to > 2 ? 0.01 : 0}; });
  EXPECT_THAT(named(judgement), IsEmpty());
  EXPECT_EQ(cluster.classifier(judgement), "gggggg");
}

TEST(Straggler, IsOnlyARankThatCostsTheOthersMuchOfTheirTime) {
  const auto straggler_after = [](double waited_seconds, double for_another) {
    SimulatedCluster cluster(4, 1, R"({"pattern": "all_to_all"})");
    cluster.run();
    for (const Rank rank : {0, 1}) {
      cluster.tally->add(WaitRecord{0, 0, rank, 3, 900, waited_seconds * 1e6});
      cluster.tally->add(WaitRecord{0, 0, rank, 2, 100, for_another * 1e6});
    }
    return summarise(*cluster.tally, cluster.tally->workloads()[0], cluster.header).straggler;
  };
  // The window lasts 10 s.
  EXPECT_EQ(straggler_after(0.88, 0.12), std::nullopt);
  EXPECT_EQ(straggler_after(3, 2), std::nullopt);
  EXPECT_EQ(straggler_after(5, 0.1), 3);
}

TEST(Expect, AStatedLimitHoldsThoughAllMissIt) {
  SimulatedCluster cluster(6, 1, R"({"pattern": "pairs", "min_gbps": 370})");
  const auto judgement = cluster.run([](auto&) { return Fate{0.9}; });
  EXPECT_EQ(judgement.verdict.verdict, Verdict::fail);
  EXPECT_EQ(cluster.classifier(judgement), "uuuuuu");
}

TEST(Expect, FlowsThatShareANicAreStillHeldToItsCeiling) {
  const auto run = [](double speed) {
    return SimulatedCluster(6, 1, R"({"pattern": "all_to_all"})").run([=](auto&) {
      return Fate{speed};
    });
  };
  EXPECT_THAT(named(run(0.02)), ElementsAre("the cluster is slow"));
  EXPECT_EQ(run(0.25).verdict.verdict, Verdict::pass);
}

TEST(Expect, PathsThatCollideFailNoFloor) {
  const FabricShape shape{.hosts = 128, .hosts_per_leaf = 32, .spines = 32};
  for (const Topo topology : {Topo::none, Topo::cables}) {
    for (const char* pattern : {"permutation", "bisection"}) {
      SimulatedCluster cluster(shape, topology, fmt::format(R"({{"pattern": "{}"}})", pattern));
      const auto judgement = cluster.run();
      EXPECT_EQ(judgement.verdict.verdict, Verdict::warn);
      EXPECT_THAT(named(judgement), ElementsAre("the cluster is congested?"));
    }
    SimulatedCluster stated(shape, topology,
                            R"({"pattern": "pairs", "schedule": "quick", "min_gbps": 370})");
    const auto judgement = stated.run();
    EXPECT_THAT(named(judgement), IsEmpty());
    EXPECT_EQ(judgement.verdict.verdict, Verdict::warn);
    EXPECT_EQ(stated.classifier(judgement), std::string(128, 'g'));
  }
}

}  // namespace
}  // namespace fabricmark::limits_test
