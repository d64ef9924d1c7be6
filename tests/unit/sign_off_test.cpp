// Which later runs answer a fault, on simulated clusters whose runs go through real result files.

#include <unistd.h>

#include <filesystem>

#include "model/run_settings.hpp"
#include "output/standing_text.hpp"
#include "retest/open_parts.hpp"
#include "signoff/evidence_log.hpp"
#include "signoff/sign_off.hpp"
#include "store/result_writer.hpp"
#include "tests/unit/verdict_support.hpp"

namespace fabricmark::sign_off_test {
namespace {

using World = SimulatedCluster::World;

Fate as_built(const Situation& /*flow*/) { return {}; }
World with(Rank rank, const Fate& fate) {
  return
      [=](const Situation& flow) { return flow.from == rank || flow.to == rank ? fate : Fate(); };
}
World everywhere(const Fate& fate) {
  return [=](const Situation&) { return fate; };
}
std::string pairs_test(const std::string& keys = R"("transport": "rc")") {
  return fmt::format(R"({{"pattern": "pairs", {}}})", keys);
}

class SignOffOfRuns : public testing::Test {
 protected:
  ~SignOffOfRuns() override { std::filesystem::remove_all(folder_); }

  /// Stores the cluster's run, a minute after the one before.
  void add(SimulatedCluster& cluster, const World& world = as_built,
           const std::vector<Finding>& set_up = {}, bool is_stopped = false,
           const std::function<void(EvidenceLog&)>& add_later_case = {}) {
    const Judgement judgement = cluster.run(world);
    RunHeader& header = cluster.header;
    header.info.started_utc = fmt::format("2030-01-01T00:{:02}:00Z", paths_.size());
    HostClassifier classifier(header);
    classifier.add_case(*cluster.tally, judgement);
    const RunJudgement run =
        describe_run(is_stopped ? classifier.with_verdict({Verdict::incomplete}, set_up)
                                : classifier.judge_run({cluster.asked}, set_up, false));
    const RunSettings settings;
    EvidenceLog log(header, settings);
    log.add_case(*cluster.tally, cluster.asked, judgement, *cluster.case_judge);
    if (add_later_case) add_later_case(log);
    const RunEvidence evidence = log.finish(run, LinkHealth(header));

    std::filesystem::create_directories(folder_);
    ResultWriter file(paths_.emplace_back(folder_ / std::to_string(paths_.size())), true, header,
                      [] {});
    std::apply([&](const auto&... rows) { (file.append(rows), ...); },
               std::tie(set_up, judgement.findings, judgement.clearances, judgement.links,
                        run.hosts, evidence.parts, evidence.objections, evidence.passes));
    file.append(std::vector{judgement.verdict});
    file.append(std::vector{run.verdict});
    file.finish();
  }
  void add(int hosts, int rails, const std::string& scenario, const World& world = as_built,
           const std::vector<Finding>& set_up = {}) {
    SimulatedCluster cluster(hosts, rails, scenario);
    add(cluster, world, set_up);
  }

  SignOff merged() const { return sign_off({paths_.rbegin(), paths_.rend()}); }
  /// A letter for each host: good, bad or untested, or else repaired.
  std::string hosts() const {
    std::string letters;
    for (const SignedHost& each : merged().hosts)
      letters += each.is_repaired() ? 'r' : name_of(each.standing)[0];
    return letters;
  }
  std::int64_t links(HostStanding standing) const {
    return std::ranges::count(merged().links, standing, &SignedLink::standing);
  }

 private:
  std::filesystem::path folder_ = testing::TempDir() + fmt::format("sign-off-{}", getpid());
  Strings paths_;
};

TEST_F(SignOffOfRuns, ASlowNicIsAnsweredOnlyByTheSameKindOfTestAtItsRate) {
  add(6, 1, pairs_test(), with(1, {.speed = 0.5}));
  ASSERT_EQ(hosts(), "gbgggg");
  for (const char* other :
       {R"("transport": "tcp")", R"("size": "4KiB")", R"("op": "read")", R"("expect": "works")"}) {
    add(6, 1, pairs_test(other));
    EXPECT_EQ(hosts(), "gbgggg") << other;
  }
  add(3, 1, pairs_test(R"("min_gbps": 100)"), everywhere({.speed = 0.5}));
  EXPECT_EQ(hosts(), "gbgggg") << "three equally slow hosts, under a weak limit";
  SimulatedCluster stopped(6, 1, pairs_test());
  add(stopped, as_built, {}, true);
  EXPECT_EQ(hosts(), "gbgggg");
  EXPECT_EQ(merged().verdict.verdict, Verdict::fail);
  add(6, 1, R"({"pattern": "ring"})");
  EXPECT_EQ(hosts(), "grgggg");
  EXPECT_EQ(merged().verdict.verdict, Verdict::pass);
  add(6, 1, pairs_test(), with(1, {.speed = 0.5}));
  EXPECT_EQ(hosts(), "gbgggg") << "it came back";
}

TEST_F(SignOffOfRuns, ANicThatFallsBehindItsPeersLosesItsClearance) {
  add(6, 1, pairs_test());
  SimulatedCluster cluster(6, 1, R"({"pattern": "all_to_all"})");
  cluster.fabric.wires[SimulatedFabric::wire_to(2)].speed = 0.7;
  add(cluster);
  EXPECT_EQ(hosts(), "gguggg");
  EXPECT_THAT(merged().hosts[2].reason, HasSubstr("at best 70%"));
  add(6, 1, pairs_test(R"("size": "4KiB")"));
  EXPECT_EQ(hosts(), "gguggg");
  add(6, 1, pairs_test());
  EXPECT_EQ(hosts(), "gggggg");
  EXPECT_EQ(merged().verdict.verdict, Verdict::pass);
}

TEST_F(SignOffOfRuns, CollisionsWithdrawNoClearance) {
  const FabricShape shape{.hosts = 12, .hosts_per_leaf = 5, .spines = 1};
  for (const char* pattern : {"pairs", "all_to_all", "bisection"}) {
    SimulatedCluster cluster(shape, Topo::cables, fmt::format(R"({{"pattern": "{}"}})", pattern));
    add(cluster);
    EXPECT_EQ(hosts(), "gggggggggggg") << pattern;
  }
}

TEST_F(SignOffOfRuns, ABusyCpuDoesNotLowerTheRateThatAnswersAFault) {
  const auto add_busy = [&](int hosts, const World& world) {
    SimulatedCluster cluster(hosts, 1, pairs_test(R"("transport": "tcp")"));
    cluster.is_cpu_bound = true;
    add(cluster, world);
  };
  add_busy(6, with(1, cut_off));
  add_busy(3, everywhere({.speed = 0.5}));
  EXPECT_EQ(hosts(), "gbgggg");
  add_busy(3, as_built);
  EXPECT_EQ(hosts(), "grgggg");
}

TEST_F(SignOffOfRuns, OfTwoFaultsTheRepairedOneIsCleared) {
  add(8, 1, pairs_test(), [](const Situation& flow) {
    return flow.to == 1 ? Fate{.speed = 0.5} : flow.to == 3 ? Fate{.loss = 0.001} : Fate();
  });
  ASSERT_EQ(hosts(), "gbgbgggg");
  add(5, 1, pairs_test(), with(3, {.loss = 0.001}));
  EXPECT_EQ(hosts(), "grgbgggg");
  EXPECT_THAT(merged().repaired_nodes(), testing::ElementsAre("gpu001"));
  add(5, 1, R"({"pattern": "all_to_all"})");
  EXPECT_EQ(hosts(), "grgbgggg") << "full load hides loss";
  add(5, 1, pairs_test());
  EXPECT_EQ(hosts(), "grgrgggg");
}

TEST_F(SignOffOfRuns, TheHostsOfAStoppedRunAreRetestedThoughAnEarlierRunClearedThem) {
  add(6, 1, pairs_test());
  SimulatedCluster stopped(4, 1, pairs_test());
  add(stopped, as_built, {}, true);
  add(3, 1, pairs_test());
  ASSERT_EQ(merged().verdict.verdict, Verdict::incomplete);
  const OpenParts open = find_open_parts(merged(), {});
  EXPECT_THAT(open.hosts, testing::ElementsAre("gpu003"));
  EXPECT_THAT(open.runs, testing::ElementsAre(1U));
  add(4, 1, pairs_test());
  EXPECT_TRUE(find_open_parts(merged(), {}).is_empty());
}

TEST_F(SignOffOfRuns, AMissedTotalIsRetestedOnAllItsHostsThoughOneExplainsIt) {
  add(6, 1, pairs_test(), with(1, {.speed = 0.5}));
  EXPECT_THAT(find_open_parts(merged(), {}).hosts, testing::ElementsAre("gpu001"));
  add(6, 1, pairs_test(R"("min_total_gbps": 2300)"), with(1, {.speed = 0.5}));
  add(4, 1, pairs_test());
  ASSERT_EQ(hosts(), "grgggg");
  ASSERT_EQ(merged().verdict.verdict, Verdict::fail);
  EXPECT_EQ(find_open_parts(merged(), {}).hosts.size(), 6U);
}

TEST_F(SignOffOfRuns, ARetestOfFaultyHostsAloneClearsNoneOfTheirNicsByTheOthers) {
  SimulatedCluster retest(3, 1, R"({"pattern": "all_to_all"})");
  retest.header.retest.runs = {{"first.h5", "2029-01-01T00:00:00Z", true}};
  for (const Endpoint& each : retest.header.endpoints)
    retest.header.retest.hosts.push_back({each.host, HostStanding::bad});
  add(retest, everywhere({.speed = 0.5}));
  ASSERT_EQ(hosts(), "uuu");
  EXPECT_EQ(std::ranges::count(merged().nics, HostStanding::untested, &SignedNic::standing), 3);
}

TEST_F(SignOffOfRuns, AFaultyNicMustCarryTheTrafficThatItWasLeftOutOf) {
  const auto add_first = [&](const char* ranks) {
    SimulatedCluster first(6, 1, pairs_test());
    SimulatedCluster rest(
        6, 1, pairs_test(fmt::format(R"("transport": "tcp", "from": "{0}", "to": "{0}")", ranks)));
    const Judgement judgement = rest.run();
    rest.tally->add(EffectiveRecord{0, 0, resting_key, "gpu001:mlx5_0", "0"});
    add(first, with(1, {.speed = 0.5}), {}, false, [&](EvidenceLog& log) {
      log.add_case(*rest.tally, rest.asked, judgement, *rest.case_judge);
    });
  };
  add_first("0,2-5");
  add(4, 1, pairs_test());
  EXPECT_EQ(hosts(), "gbgggg");
  add(4, 1, pairs_test(R"("transport": "tcp")"));
  EXPECT_EQ(hosts(), "grgggg");
  add_first("2-5");
  add(4, 1, pairs_test());
  EXPECT_EQ(hosts(), "grgggg") << "that case was not for all hosts";
}

TEST_F(SignOffOfRuns, WrongBytesAreAnsweredOnlyWithValidation) {
  const std::string validated = pairs_test(R"("validate": true)");
  add(5, 1, validated, with(2, {.status = FlowStatus::corrupt}));
  add(5, 1, pairs_test());
  EXPECT_EQ(hosts(), "ggbgg");
  add(5, 1, validated);
  EXPECT_EQ(hosts(), "ggrgg");
}

TEST_F(SignOffOfRuns, AHostIsClearedOnlyWithAllItsNics) {
  add(4, 2, pairs_test(), with(3, {.speed = 0.5}));
  add(4, 1, pairs_test());
  EXPECT_EQ(hosts(), "gbgg") << "the slow NIC took no part";
  add(4, 2, pairs_test());
  EXPECT_EQ(hosts(), "grgg");
  add(4, 2, pairs_test(), with(2, {.speed = 0.5}));
  add(4, 1, pairs_test());
  EXPECT_EQ(hosts(), "gugg") << "the other NIC has not run since the repair";
}

TEST_F(SignOffOfRuns, AnAbsentHostMustDoWhatTheOthersDid) {
  add(3, 2, pairs_test(), as_built,
      {{.kind = FindingKind::unreachable_host,
        .host = "gpu003",
        .severity = Verdict::fail,
        .part = PartKind::host}});
  add(4, 1, pairs_test());
  add(4, 2, pairs_test(R"("transport": "tcp")"));
  add(4, 2, pairs_test(R"("min_gbps": 100)"), everywhere({.speed = 0.5}));
  EXPECT_EQ(hosts(), "gggb");
  add(4, 2, pairs_test());
  EXPECT_EQ(hosts(), "gggr");
}

TEST_F(SignOffOfRuns, ACheckThatFailedMustPassAtTheSameFigure) {
  const auto add_checked = [&](double gbps, Verdict outcome) {
    SimulatedCluster cluster(4, 1, pairs_test(R"("expect": "works")"));
    for (Endpoint& each : cluster.header.endpoints)
      each.pcie_gbps = each.rank == 0 || outcome == Verdict::pass ? gbps : 504;
    cluster.header.checks = {{"gpu000", "mlx5_0", "pcie", outcome}};
    const Finding slow{.kind = FindingKind::slow_pcie,
                       .host = "gpu000",
                       .device = "mlx5_0",
                       .severity = Verdict::fail};
    add(cluster, as_built, outcome == Verdict::fail ? std::vector{slow} : std::vector<Finding>());
  };
  add(4, 1, pairs_test());
  add_checked(252, Verdict::fail);
  EXPECT_EQ(hosts(), "bggg");
  add_checked(252, Verdict::pass);
  EXPECT_EQ(hosts(), "bggg");
  add_checked(504, Verdict::pass);
  EXPECT_EQ(hosts(), "uggg") << "a check clears nothing";
  add(4, 1, pairs_test());
  EXPECT_EQ(hosts(), "rggg");
}

TEST_F(SignOffOfRuns, AMissedLimitThatNamesNoPartStandsUntilItIsMet) {
  add(4, 1, R"({"pattern": "ring", "min_total_gbps": 1500})", everywhere({.speed = 0.96}));
  add(4, 1, R"({"pattern": "ring"})");
  add(4, 1, R"({"pattern": "ring", "min_total_gbps": 1000})");
  EXPECT_EQ(hosts(), "uuuu");
  EXPECT_EQ(merged().verdict.verdict, Verdict::fail);
  add(4, 1, R"({"pattern": "ring", "min_total_gbps": 1500})");
  EXPECT_EQ(hosts(), "gggg");
  EXPECT_EQ(merged().verdict.verdict, Verdict::pass);
}

TEST_F(SignOffOfRuns, ASlowRailOrClusterWithdrawsItsClearances) {
  add(4, 2, pairs_test());
  add(4, 2, pairs_test(), [](const Situation& flow) {
    return Fate{.speed = flow.to % 2 == 1 && flow.from % 2 == 1 ? 0.4 : 1};
  });
  add(4, 1, pairs_test());
  EXPECT_EQ(hosts(), "uuuu");
  add(4, 2, pairs_test());
  EXPECT_EQ(hosts(), "gggg");
  add(4, 2, pairs_test(), everywhere({.speed = 0.4}));
  add(4, 2, pairs_test(R"("min_gbps": 100)"), everywhere({.speed = 0.4}));
  EXPECT_EQ(hosts(), "uuuu");
  add(3, 2, pairs_test());
  EXPECT_EQ(hosts(), "gggu");
}

TEST_F(SignOffOfRuns, ALinkIsAnsweredByFlowsAcrossItUnderEitherName) {
  const FabricShape shape{.hosts = 8, .hosts_per_leaf = 2};
  SimulatedCluster traced(shape, Topo::leaves, pairs_test());
  traced.fabric.trunk("leaf4", "spine1").speed = 0.3;
  add(traced);
  ASSERT_EQ(links(HostStanding::bad), 1);
  SimulatedCluster elsewhere({.hosts = 4, .hosts_per_leaf = 4}, Topo::leaves, pairs_test());
  add(elsewhere);
  SimulatedCluster over_tcp(shape, Topo::cables, pairs_test(R"("transport": "tcp")"));
  add(over_tcp);
  EXPECT_EQ(links(HostStanding::bad), 1);
  SimulatedCluster named(shape, Topo::cables, pairs_test());
  add(named);
  EXPECT_EQ(links(HostStanding::good), 16);
  EXPECT_EQ(merged().links.size(), 16U);
  EXPECT_EQ(std::ranges::count_if(merged().links, &SignedLink::is_repaired), 1);
  EXPECT_EQ(merged().verdict.verdict, Verdict::pass);
}

TEST_F(SignOffOfRuns, UplinksBehindSilentSwitchesNeedTrafficThatLeavesTheLeaf) {
  const FabricShape shape{.hosts = 12, .hosts_per_leaf = 3, .answers_traces = false};
  SimulatedCluster broken(shape, Topo::leaves, pairs_test());
  for (const char* spine : {"spine1", "spine2"}) broken.fabric.trunk("leaf1", spine).loss = 0.01;
  add(broken);
  SimulatedCluster one_leaf({.hosts = 3, .hosts_per_leaf = 3}, Topo::leaves, pairs_test());
  add(one_leaf);
  EXPECT_EQ(merged().verdict.verdict, Verdict::fail);
  SimulatedCluster mended(shape, Topo::leaves, pairs_test());
  add(mended);
  EXPECT_THAT(merged().findings, testing::IsEmpty());
}

}  // namespace
}  // namespace fabricmark::sign_off_test
