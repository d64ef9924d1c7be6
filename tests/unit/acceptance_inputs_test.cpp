#include "fixture_host.hpp"
#include "host/rdma_cards.hpp"
#include "launch/launch_plan.hpp"
#include "placement/down_ports.hpp"
#include "placement/gpu_placement.hpp"
#include "scenario/scenario.hpp"

namespace fabricmark::acceptance_inputs_test {
namespace {

using testing::IsEmpty;
using testing::Key;

Scenario load(const std::string& text, const std::vector<FlagValue>& flags = {}) {
  return load_scenario({"s.json", text, flags});
}

/// Each host is a text with `u` for a port that is up and `d` for one that is down.
std::vector<Finding> down_ports_of(const Strings& states, const RunSettings& run = {}) {
  std::vector<Inventory> hosts;
  for (const auto& ports : states) {
    Inventory& host = hosts.emplace_back(Inventory{fmt::format("n{}", hosts.size())});
    for (const char state : ports) {
      host.nics.push_back({.name = fmt::format("mlx5_{}", host.nics.size()),
                           .position = std::to_string(host.nics.size()),
                           .problem = state == 'd' ? "its state is DOWN" : ""});
    }
  }
  match_rails(hosts);
  std::vector<Endpoint> endpoints;
  for (const Inventory& host : hosts) {
    for (const Candidate& nic : host.nics) {
      if (nic.is_taken()) endpoints.push_back({.host = host.host, .rail = nic.rail});
    }
  }
  return find_down_ports(hosts, endpoints, run);
}

TEST(DownPorts, OneOfEightIsFaultyAndOneThatIsDownEverywhereIsNot) {
  const auto findings = down_ports_of({"uuuuuuuud", "uuuduuuud", "uuuuuuuud"});
  ASSERT_EQ(findings.size(), 1);
  EXPECT_EQ(findings[0].kind, FindingKind::port_down);
  EXPECT_EQ(findings[0].host + ":" + findings[0].device, "n1:mlx5_3");
  EXPECT_TRUE(findings[0].accuses());
  EXPECT_TRUE(down_ports_of({"uu", "ud"}).at(0).accuses());
}

TEST(DownPorts, OneHostWithACableTooManyMakesNoOtherFaulty) {
  const auto findings = down_ports_of({"uud", "uuu", "uud"});
  ASSERT_EQ(findings.size(), 2);
  EXPECT_FALSE(findings[0].accuses() || findings[1].accuses());
  EXPECT_THAT(down_ports_of({"uud", "uuu", "uud"}, {.nics = 2}), IsEmpty());
}

TEST(RdmaCards, AreToldFromEthernetCardsAndFromMellanoxsOtherFunctions) {
  const FixtureHost host;
  host.add_pci("0000:01:00.0", "0x020700", "0x1077");
  host.add_pci("0000:02:00.0", "0x020000", "0x15b3");
  host.add_pci("0000:02:00.2", "0x080100", "0x15b3");
  host.add_pci("0000:03:00.0", "0x060400", "0x15b3");
  host.add_pci("0000:04:00.0", "0x020000", "0x8086");
  host.add_pci("0000:05:00.0", "0x020000", "0x14e4");
  EXPECT_THAT(find_rdma_cards(host.sysfs()), ElementsAre("0000:01:00.0", "0000:02:00.0"));
}

/// Each host is `r` if it has RDMA, `c` if it has only the card, and `e` if it has neither.
LaunchPlan launch_plan_of(const std::string& kinds, const std::vector<FlagValue>& flags = {}) {
  std::vector<SurveyResult> replies;
  for (const char kind : kinds) {
    HostSurvey answer{.host = fmt::format("n{}", replies.size()), .build = own_build()};
    answer.has_rdma = kind == 'r';
    if (kind == 'r') answer.rdma_ports = {{"mlx5_0"}};
    if (kind == 'c') answer.driverless = {"0000:18:00.0"};
    SurveyResult& reply = replies.emplace_back();
    reply.host = answer.host;
    reply.answer = answer;
  }
  return make_launch_plan(replies, load(R"({"acceptance": true})", flags));
}

TEST(RdmaCards, AcceptanceTakesTcpOnlyWhereThereAreNoneOrItIsAskedTo) {
  EXPECT_THAT(complaint<RunError>([] { launch_plan_of("cce"); }),
              AllOf(HasSubstr("on n[0-1],"), HasSubstr("0000:18:00.0"),
                    HasSubstr("load the driver"), HasSubstr("--transport tcp")));
  EXPECT_EQ(launch_plan_of("ee").infos.size(), 2);
  EXPECT_EQ(launch_plan_of("cc", {{"transport", "tcp"}}).infos.size(), 2);
  EXPECT_EQ(launch_plan_of("cc", {{"acceptance", "false"}}).infos.size(), 2);
}

TEST(RdmaCards, AHostThatAloneLacksTheDriverIsAbsent) {
  EXPECT_THAT(launch_plan_of("rcr").absent, ElementsAre(Key("n1:")));
  const LaunchPlan by_interface = launch_plan_of("rcr", {{"devices", "eth2"}});
  EXPECT_THAT(by_interface.absent, ElementsAre(Key("n1:eth2")));
  EXPECT_EQ(by_interface.infos.size(), 2);
}

TEST(OptionalTests, AreSkippedWhereAFlagRulesThemOut) {
  const std::string text = R"({"tests": [{"name": "plain"},
      {"name": "direct", "memory": "gpu", "optional": true},
      {"name": "nccl", "transport": "nccl", "optional": true}]})";
  const auto cases = load(text, {{"transport", "tcp"}}).cases;
  EXPECT_FALSE(cases.at(0).skipped());
  EXPECT_EQ(cases.at(1).skip_reason, "GPU memory needs RDMA, and this run is over TCP");
  EXPECT_THAT(cases.at(2).skip_reason, HasSubstr("--transport: leaves out nccl"));
  EXPECT_EQ(cases.at(2).workloads.at(0).settings.transport, Transport::nccl);
  EXPECT_THROW(load(text, {{"set", "direct.transport=tcp"}}), InputError);
  EXPECT_THROW(load(text, {{"transport", "tcp"}, {"optional", "false"}}), InputError);
  EXPECT_THROW(load(R"({"memory": "gpu", "optional": true})", {{"transport", "tcp"}}), InputError);
  EXPECT_THROW(load(R"({"tests": [{}, {"transport": "ud", "op": "read", "optional": true}]})",
                    {{"duration", "1s"}}),
               InputError);
}

TEST(SetFlag, NeedsAnEffectInOnlyOneOfThePlacesThatItNames) {
  const std::string text = R"({"tests": [{"workloads": [{"name": "w"}]},
      {"workloads": [{"name": "w", "measure": "latency"}]}]})";
  EXPECT_EQ(
      load(text, {{"set", "w.min_gbps=5"}}).cases.at(0).workloads.at(0).settings.limits.min_gbps,
      5);
}

TEST(NcclTimeout, EndsTheRetriesBeforeTheFlowTimeout) {
  // Eight tries take 2.1 s at 16, 4.3 s at 17 and 34 s at 20, and a NIC may take four times that.
  EXPECT_EQ(nccl_ib_timeout(10 * second, 7), 16);
  EXPECT_EQ(nccl_ib_timeout(30 * second, 7), 17);
  EXPECT_EQ(nccl_ib_timeout(30 * second, 3), 18);
  EXPECT_EQ(nccl_ib_timeout(3600 * second, 7), 20);
  EXPECT_EQ(nccl_ib_timeout(second / 10, 7), 14);
}

TEST(NcclTimeout, FollowsTheShortestNcclTestAndYieldsToTheUser) {
  const Scenario scenario = load(R"({"tests": [{"flow_timeout": "1s"},
      {"transport": "nccl", "flow_timeout": ["60s", "30s"]}]})");
  setenv("NCCL_IB_TIMEOUT", "22", 1);
  fit_nccl_timeout(scenario);
  EXPECT_EQ(environment("NCCL_IB_TIMEOUT"), "22");
  unsetenv("NCCL_IB_TIMEOUT");
  fit_nccl_timeout(scenario);
  EXPECT_EQ(environment("NCCL_IB_TIMEOUT"), "17");
  unsetenv("NCCL_IB_TIMEOUT");
}

}  // namespace
}  // namespace fabricmark::acceptance_inputs_test
