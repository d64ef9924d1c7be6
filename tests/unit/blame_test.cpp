// Blame and limits on small made-up clusters, one rule at a time.

#include "tests/unit/simulated_cluster.hpp"
#include "tests/unit/support.hpp"
#include "verdict/soak.hpp"
#include "verdict/standing.hpp"

namespace fabricmark::blame_test {
namespace {

using testing::IsEmpty;
using testing::UnorderedElementsAre;

constexpr const char* full_pairs = R"({"pattern": "pairs"})";
constexpr const char* quick_pairs = R"({"pattern": "pairs", "schedule": "quick"})";
constexpr Fate healthy{};
constexpr Fate dead{.status = FlowStatus::stalled};

Strings named(const Judgement& judgement) {
  Strings names;
  for (const Finding& each : judgement.findings)
    names.push_back(headline(each) + (each.alternatives.empty() ? "" : "?"));
  return names;
}

const CriterionRecord& criterion(const Judgement& judgement, const std::string& name) {
  const auto found = std::ranges::find(judgement.criteria, name, &CriterionRecord::name);
  if (found == judgement.criteria.end()) throw std::runtime_error("no criterion " + name);
  return *found;
}

/// A letter for each host: good, bad or untested.
std::string standings_of(const SimulatedCluster& cluster, const Judgement& judgement) {
  Standings standings(cluster.header);
  standings.add_case(*cluster.tally, judgement);
  std::string letters;
  for (const HostVerdict& host : standings.finish({judgement.verdict.verdict, ""}, {}))
    letters += name_of(host.standing)[0];
  return letters;
}

bool touches(const Situation& flow, Rank rank) { return flow.from == rank || flow.to == rank; }

TEST(Blame, AHealthyClusterNeedsNoRetest) {
  const auto judgement = SimulatedCluster(7, 2, 0, full_pairs).run([](auto&) { return healthy; });
  EXPECT_EQ(judgement.verdict.verdict, Verdict::pass);
  EXPECT_THAT(judgement.retests, IsEmpty());
  EXPECT_EQ(criterion(judgement, "default_fail_floor").judged, 7 * 6 * 2);
}

TEST(Blame, ALinkAtHalfItsRateIsNamedWithItsEvidence) {
  SimulatedCluster cluster(7, 2, 0, full_pairs);
  cluster.header.endpoints[7].link_gbps = 200;
  const auto judgement = cluster.run([](auto& flow) { return Fate{flow.to == 7 ? 0.495 : 1}; });
  ASSERT_THAT(named(judgement), ElementsAre("gpu003:mlx5_1 is slow (rx)"));
  const Finding& finding = judgement.findings[0];
  EXPECT_THAT(
      finding.evidence,
      AllOf(HasSubstr("receives at 49% of its ceiling"), HasSubstr("from all 6 partners tried"),
            HasSubstr("2 of 2 retests"), HasSubstr("a link of 200 Gb/s, not 400")));
  EXPECT_EQ(finding.severity, Verdict::fail);
  EXPECT_THAT(
      finding.reproduce,
      HasSubstr("ib_write_bw -d mlx5_1 -s 65536 -D 10 -F --report_gbits gpu003  # on gpu00"));
}

TEST(Blame, AFlowThatIsFineAloneNamesNothing) {
  const auto judgement = SimulatedCluster(6, 1, 0, full_pairs).run([](auto& flow) {
    return Fate{!flow.alone && flow.from == 1 && flow.to == 4 ? 0.5 : 1};
  });
  EXPECT_THAT(named(judgement), IsEmpty());
  EXPECT_EQ(judgement.verdict.verdict, Verdict::warn);
  EXPECT_EQ(judgement.retests.size(), 1);
}

TEST(Blame, TwoHostsCannotTellTheEndsApart) {
  const auto judgement = SimulatedCluster(2, 1, 0, full_pairs).run([](auto& flow) {
    return Fate{flow.to == 1 ? 0.5 : 1};
  });
  ASSERT_THAT(named(judgement), ElementsAre("the path gpu000:mlx5_0 -> gpu001:mlx5_0 is slow?"));
  EXPECT_EQ(judgement.findings[0].alternatives, "gpu000:mlx5_0, gpu001:mlx5_0");
}

TEST(Blame, AnotherRailTellsThemApartIfItCanBeReached) {
  for (const bool rails_connect : {true, false}) {
    const auto judgement = SimulatedCluster(2, 4, 0, full_pairs).run([&](auto& flow) {
      if (!rails_connect && flow.from % 4 != flow.to % 4) return dead;
      return touches(flow, 5) ? dead : healthy;
    });
    EXPECT_THAT(
        named(judgement),
        ElementsAre(rails_connect ? "gpu001:mlx5_1 is unreachable"
                                  : "the path gpu000:mlx5_1 <-> gpu001:mlx5_1 is unreachable?"));
  }
}

TEST(Blame, ATinyMessageTellsASmallMtuFromADeadLink) {
  const auto judgement = SimulatedCluster(6, 1, 0, quick_pairs).run([](auto& flow) {
    return touches(flow, 1) || (flow.to == 4 && !flow.tiny) ? dead : healthy;
  });
  EXPECT_THAT(named(judgement),
              ElementsAre("gpu001:mlx5_0 is unreachable", "gpu004:mlx5_0: small mtu (rx)"));
}

TEST(Blame, ALinkThatDiesLateIsStillNamed) {
  const auto judgement = SimulatedCluster(8, 1, 0, full_pairs).run([](auto& flow) {
    return touches(flow, 3) && flow.window >= 11 ? dead : healthy;
  });
  EXPECT_THAT(named(judgement), ElementsAre("gpu003:mlx5_0 is unreachable"));
}

TEST(Blame, NicsThatWorkOnlyWithEachOtherAreAmbiguousWithoutATopology) {
  const auto world = [](auto& flow) {
    return flow.to / 2 == 2 && flow.from / 2 != 2 ? dead : healthy;
  };
  const auto judgement = SimulatedCluster(16, 1, 0, full_pairs).run(world);
  ASSERT_THAT(named(judgement), ElementsAre("gpu004:mlx5_0 is unreachable (rx)?",
                                            "gpu005:mlx5_0 is unreachable (rx)?"));
  EXPECT_THAT(judgement.findings[1].evidence, testing::EndsWith("it worked with gpu004:mlx5_0"));
  EXPECT_EQ(std::ranges::count(judgement.retests, "alibi", &RetestRecord::probe), 4);

  const auto hurried =
      SimulatedCluster(16, 1, 0, R"({"pattern": "pairs", "retests": 3})").run(world);
  EXPECT_THAT(hurried.findings.at(1).evidence, HasSubstr("the retests ran out"));
}

TEST(Blame, NeighboursThatDieLateHaveNoAlibi) {
  const auto judgement = SimulatedCluster(8, 1, 0, full_pairs).run([](auto& flow) {
    return (touches(flow, 3) || touches(flow, 4)) && flow.window >= 9 ? dead : healthy;
  });
  EXPECT_THAT(named(judgement),
              UnorderedElementsAre("gpu003:mlx5_0 is unreachable", "gpu004:mlx5_0 is unreachable"));
}

TEST(Blame, ASporadicFaultOfOneNicIsNeverLaidToUplinks) {
  int confirmed = 0;
  for (int seed = 0; seed < 40; ++seed) {
    const auto judgement = SimulatedCluster(16, 1, 0, full_pairs).run([&](auto& flow) {
      const bool strikes = touches(flow, 3) && scramble(seed * 100 + flow.window) % 2 == 0;
      return strikes ? Fate{.status = FlowStatus::corrupt} : healthy;
    });
    for (const Finding& each : judgement.findings) {
      EXPECT_THAT(each.alternatives, testing::Not(HasSubstr("uplinks"))) << seed;
      confirmed += each.part == PartKind::nic && each.alternatives.empty() ? 1 : 0;
    }
  }
  EXPECT_GT(confirmed, 20);
}

TEST(Blame, ALinkThatComesAndGoesIsIntermittentWithoutAnyCounter) {
  for (const Fate outage : {dead, Fate{.speed = 0.6, .stall_us = 400e3}}) {
    const auto judgement = SimulatedCluster(8, 1, 0, full_pairs).run([&](auto& flow) {
      return touches(flow, 3) && flow.window % 3 != 0 ? outage : healthy;
    });
    EXPECT_THAT(named(judgement), ElementsAre("gpu003:mlx5_0 is intermittent"));
  }
}

TEST(Blame, AHostThatIsSlowOnlyWithAllRailsBusyWarns) {
  const auto judgement = SimulatedCluster(8, 4, 0, quick_pairs).run([](auto& flow) {
    return Fate{flow.from / 4 == 2 && !flow.alone ? 0.6 : 1};
  });
  ASSERT_THAT(named(judgement), ElementsAre("gpu002 is slow (tx)"));
  EXPECT_THAT(judgement.findings[0].evidence, HasSubstr("only under load"));
}

TEST(Blame, UplinksThatAreShortOfCapacityAreNamedButOversubscriptionIsNot) {
  const auto with = [](auto&& is_crowded) {
    return SimulatedCluster(48, 1, 8, R"({"pattern": "pairs", "schedule": "uplinks"})")
        .run([&](auto& flow) { return Fate{!flow.alone && is_crowded(flow) ? 0.5 : 1}; });
  };
  EXPECT_THAT(named(with([](auto& flow) {
                return flow.from / 8 == 2 && (flow.from + flow.window) % 2 == 0;
              })),
              ElementsAre("the uplinks of leaf0-2 are slow (tx)"));
  const auto oversubscribed = SimulatedCluster(48, 1, 8, quick_pairs).run([](auto& flow) {
    return Fate{!flow.alone && flow.from / 8 != flow.to / 8 ? 0.5 : 1};
  });
  EXPECT_THAT(named(oversubscribed), ElementsAre("the cluster is congested"));
}

TEST(Blame, ASwitchIsToldFromItsUplinks) {
  const auto judgement = SimulatedCluster(32, 1, 8, full_pairs).run([](auto& flow) {
    return Fate{flow.from / 8 == 1 || flow.to / 8 == 1 ? 0.5 : 1};
  });
  EXPECT_THAT(named(judgement), ElementsAre("switch leaf0-1 is slow"));
}

TEST(Blame, IsolatedRailsAreOneFindingAndHideNoDeadNic) {
  for (const char* scenario :
       {R"({"pattern": "all_to_all"})", R"({"pattern": "all_to_all", "blame": true})"}) {
    const auto judgement = SimulatedCluster(5, 3, 0, scenario).run([](auto& flow) {
      return flow.from % 3 != flow.to % 3 || touches(flow, 4) ? dead : Fate{0.25};
    });
    EXPECT_THAT(named(judgement), UnorderedElementsAre("the cluster: isolated rails",
                                                       "gpu001:mlx5_1 is unreachable"));
  }
}

TEST(Blame, UnderFullLoadARetestIsHeldToAHealthyFlowAlone) {
  const auto judgement =
      SimulatedCluster(6, 1, 0, R"({"pattern": "all_to_all", "blame": true})").run([](auto& flow) {
        return Fate{(flow.alone ? 1 : 0.2) * (flow.to == 2 ? 0.5 : 1)};
      });
  EXPECT_THAT(named(judgement), ElementsAre("gpu002:mlx5_0 is slow (rx)"));
  EXPECT_EQ(judgement.findings.at(0).severity, Verdict::fail);
  EXPECT_EQ(judgement.retests.at(0).suspect, "control");
}

TEST(Blame, TwoNicsThatAreSlowOnlyTogetherAreNotCleared) {
  const auto judgement = SimulatedCluster(16, 4, 0, quick_pairs).run([](auto& flow) {
    return Fate{!flow.alone && (flow.to == 8 || flow.to == 9) ? 0.5 : 1};
  });
  EXPECT_THAT(named(judgement),
              ElementsAre("gpu002:mlx5_0 is slow (rx)", "gpu002:mlx5_1 is slow (rx)"));
}

TEST(Blame, PathsThatCollideFailNeitherAFloorNorAPart) {
  const auto judgement =
      SimulatedCluster(256, 1, 0, R"({"pattern": "pairs", "schedule": "quick", "min_gbps": 370})")
          .run([](auto& flow) {
            return Fate{!flow.alone && scramble(flow.from * 256 + flow.to) % 5 == 0 ? 0.5 : 1};
          });
  EXPECT_THAT(named(judgement), ElementsAre("the cluster: unsettled"));
  EXPECT_EQ(judgement.verdict.verdict, Verdict::warn);
}

TEST(Blame, ManyDeadPathsAreNotLaidToTheirNics) {
  const auto judgement = SimulatedCluster(16, 1, 0, full_pairs).run([](auto& flow) {
    return scramble(flow.from * 16 + flow.to) % 12 == 0 ? dead : healthy;
  });
  EXPECT_GT(judgement.findings.size(), 10);
  for (const Finding& each : judgement.findings)
    EXPECT_TRUE(each.part == PartKind::path || each.severity == Verdict::warn)
        << headline(each) << each.evidence;
}

TEST(Blame, ASwitchThatBreaksForAWhileDrainsNoHost) {
  const auto judgement = SimulatedCluster(24, 1, 4, full_pairs).run([](auto& flow) {
    return (flow.from / 4 == 1 || flow.to / 4 == 1) && flow.window < 8 ? dead : healthy;
  });
  EXPECT_THAT(named(judgement), ElementsAre("switch leaf0-1 is intermittent"));
}

TEST(Standings, AFailureThatNoNamedPartExplainsClearsNeitherEnd) {
  SimulatedCluster cluster(8, 1, 0, R"({"pattern": "ring", "validate": true})");
  const auto judgement = cluster.run([](auto& flow) {
    return touches(flow, 1) ? dead : flow.from == 5 ? Fate{.status = FlowStatus::corrupt} : healthy;
  });
  EXPECT_EQ(standings_of(cluster, judgement), "gbggguug");
}

TEST(Standings, BadUplinksDrainNoHostWithoutATopology) {
  for (const auto& [scenario, hosts] : {std::pair(quick_pairs, 32), {full_pairs, 48}}) {
    for (const Fate fault : {dead, Fate{0.5}, Fate{.sequence_errors = 100'000}}) {
      for (const int rails : {1, 2}) {
        SimulatedCluster cluster(hosts, rails, 0, scenario);
        const auto is_on_leaf = [&](Rank rank) { return rank / rails / 4 == 2; };
        const auto judgement = cluster.run([&](auto& flow) {
          return is_on_leaf(flow.from) != is_on_leaf(flow.to) ? fault : healthy;
        });
        const auto letters = standings_of(cluster, judgement);
        EXPECT_EQ(judgement.verdict.verdict, Verdict::fail);
        EXPECT_EQ(letters.find('b'), std::string::npos) << join(named(judgement));
        EXPECT_EQ(letters.substr(8, 4), "uuuu") << join(named(judgement));
      }
    }
  }
}

TEST(Standings, NeitherHostOfAnAmbiguousFindingIsGood) {
  SimulatedCluster cluster(2, 8, 0, full_pairs);
  const auto judgement = cluster.run([](auto& flow) { return Fate{flow.to >= 8 ? 0.5 : 1}; });
  EXPECT_EQ(standings_of(cluster, judgement), "uu") << join(named(judgement));
}

TEST(Standings, ASoakDrainsNoNicThatWasOnlyBypassed) {
  SimulatedCluster cluster(3, 1, 0, R"({"pattern": "ring"})");
  Judgement window = cluster.run([](auto&) { return healthy; });
  window.verdict.verdict = Verdict::fail;
  window.findings = {
      {.kind = "bypassed", .host = "gpu001", .device = "mlx5_0", .severity = Verdict::fail}};
  Soak soak(cluster.header.endpoints);
  soak.add(*cluster.tally, window);
  EXPECT_EQ(standings_of(cluster, soak.conclude()), "gug");
  window.findings[0].kind = "unreachable";
  soak.add(*cluster.tally, window);
  EXPECT_EQ(standings_of(cluster, soak.conclude()), "gbg");
}

TEST(Standings, ASoakRemembersWhoMissedALimitInAnyWindow) {
  SimulatedCluster cluster(
      6, 1, 0, R"({"pattern": "ring", "expect": {"max_counters": {"sequence_error": 0}}})");
  cluster.header.counter_names.push_back(
      {CounterSource::hardware, "out_of_sequence", Meaning::sequence_error, "0-5"});
  Soak soak(cluster.header.endpoints);
  for (const Rank counting : {-1, 3, 4}) {
    const auto window = cluster.run([&](auto& flow) {
      return touches(flow, 0) ? dead : Fate{.sequence_errors = flow.to == counting ? 1 : 0};
    });
    soak.add(*cluster.tally, window);
  }
  EXPECT_EQ(standings_of(cluster, soak.conclude()), "bgguug");
}

TEST(Standings, AnIncastOnIsolatedRailsDrainsNobody) {
  const auto judgement =
      SimulatedCluster(3, 2, 0, R"({"pattern": "many_to_one"})").run([](auto& flow) {
        return flow.from % 2 == 1 ? dead : Fate{0.5};
      });
  EXPECT_THAT(named(judgement), ElementsAre("gpu001:mlx5_1 is unreachable (tx)?",
                                            "gpu002:mlx5_1 is unreachable (tx)?"));
}

TEST(Blame, WithoutRetestsASuspectOnlyWarns) {
  const auto judgement =
      SimulatedCluster(6, 1, 0, R"({"pattern": "pairs", "retests": 0})").run([](auto& flow) {
        return Fate{flow.to == 2 ? 0.5 : 1};
      });
  EXPECT_EQ(judgement.findings.at(0).severity, Verdict::warn);
  EXPECT_THAT(judgement.findings[0].evidence, HasSubstr("not retested"));
}

TEST(Expect, AUniformlySlowClusterFailsAndClearsNoHost) {
  for (const auto& [speed, verdict] :
       {std::pair(0.97, Verdict::pass), {0.93, Verdict::warn}, {0.8, Verdict::fail}}) {
    SimulatedCluster cluster(4, 1, 0, full_pairs);
    const auto judgement = cluster.run([share = speed](auto&) { return Fate{share}; });
    EXPECT_EQ(judgement.verdict.verdict, verdict);
    EXPECT_THAT(named(judgement), IsEmpty());
    EXPECT_EQ(standings_of(cluster, judgement), verdict == Verdict::fail ? "uuuu" : "gggg");
  }
}

TEST(Expect, DefaultFloorsAreOnlyForWhatTheNicAloneLimits) {
  const auto verdict_of = [](const std::string& keys) {
    return SimulatedCluster(4, 1, 0, "{" + keys + "}")
        .run([](auto&) { return Fate{0.2}; })
        .verdict.verdict;
  };
  EXPECT_EQ(verdict_of(R"("pattern": "bisection")"), Verdict::fail);
  for (const char* keys : {R"("size": "4KiB")", R"("pattern": "all_to_all")", R"("rate": "80Gbps")",
                           R"("validate": true)", R"("transport": "uc", "op": "send")",
                           R"("numa": "far")", R"("depth": 1)", R"("memory": "gpu")",
                           R"("expect": "none")", R"("expect": {"min_gbps": 50})"})
    EXPECT_EQ(verdict_of(keys), Verdict::pass) << keys;
}

TEST(Expect, AnIncastIsJudgedAtItsRoot) {
  const auto judgement = SimulatedCluster(5, 1, 0, R"({"pattern": "many_to_one",
      "expect": {"min_gbps": 390, "min_tx_gbps": "90 Gb/s", "min_fairness": 0.99, "min_rx_share": "99.5%"}})")
                             .run([](auto& flow) { return Fate{flow.from == 1 ? 0.1 : 0.3}; });
  EXPECT_EQ(criterion(judgement, "min_gbps").outcome, Verdict::pass);
  EXPECT_EQ(criterion(judgement, "min_gbps").judged, 1);
  EXPECT_EQ(criterion(judgement, "min_tx_gbps").missed, 1);
  EXPECT_EQ(criterion(judgement, "min_tx_gbps").detail, "gpu001:mlx5_0 tx");
  EXPECT_NEAR(*criterion(judgement, "min_fairness").worst, 1 / (4 * 0.28), 1e-6);
  EXPECT_EQ(criterion(judgement, "min_rx_share").outcome, Verdict::fail);
}

TEST(Expect, WhatWasNotMeasuredDoesNotPass) {
  SimulatedCluster cluster(
      2, 1, 0,
      R"({"expect": {"min_share": "10%", "max_counters": {"sequence_error": 3, "typo": 0}}})");
  cluster.header.counter_names.push_back(
      {CounterSource::hardware, "out_of_sequence", Meaning::sequence_error, "0-1"});
  for (Endpoint& each : cluster.header.endpoints) each.is_virtual = true;
  const auto judgement = cluster.run([](auto&) { return Fate{.sequence_errors = 3}; });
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

TEST(Schedules, QuickGivesEveryEndpointTwoPartnersEachWayInSixRounds) {
  for (const int hosts : {3, 4, 5, 6, 7, 33, 512}) {
    const auto rounds = SimulatedCluster(hosts, 2, 4, quick_pairs).schedule();
    EXPECT_EQ(rounds.size(), 6);
    std::vector<std::set<Rank>> targets(hosts * 2);
    std::vector<std::set<Rank>> sources(hosts * 2);
    for (const auto& round : rounds) {
      std::set<Rank> busy;
      for (const auto& [src, dst] : round) {
        EXPECT_TRUE(busy.insert(src).second && busy.insert(dst).second && src % 2 == dst % 2);
        targets[src].insert(dst);
        sources[dst].insert(src);
      }
    }
    EXPECT_EQ(targets, sources);
    for (const auto& partners : targets) EXPECT_GE(partners.size(), 2) << hosts;
  }
}

TEST(Schedules, UplinksSendsEveryEndpointOutOfItsSwitchAtOnce) {
  for (const int hosts : {16, 20, 61}) {
    for (const auto& round :
         SimulatedCluster(hosts, 2, 8, R"({"pattern": "pairs", "schedule": "uplinks"})")
             .schedule()) {
      EXPECT_EQ(round.size(), hosts * 2);
      for (const auto& [src, dst] : round) EXPECT_NE(src / 16, dst / 16);
    }
  }
}

}  // namespace
}  // namespace fabricmark::blame_test
