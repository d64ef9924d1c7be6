// What the check of the cabling names, with a plan and without one.

#include "output/cabling_text.hpp"
#include "output/finding_text.hpp"
#include "output/topology_report.hpp"
#include "tests/unit/cabled_fabric.hpp"
#include "tests/unit/support.hpp"
#include "verdict/host_classifier.hpp"

namespace fabricmark::cabling_check_test {
namespace {

using testing::IsEmpty;

Strings named(const std::vector<Finding>& findings) {
  Strings lines;
  for (const Finding& each : findings)
    lines.push_back(fmt::format("{} {}", name_of(each.severity), headline(each)));
  return lines;
}

Strings named(const FabricMap& found, const FabricMap& plan = {},
              const std::vector<Endpoint>& endpoints = {}) {
  return named(cabling_findings(check_cabling(found, plan, endpoints)));
}

/// A run's findings, and the first letter of each host's standing, or - if no finding bears on it.
struct Checked {
  RunHeader header;
  std::vector<Finding> findings;
  std::string standings;

  Checked(const FabricMap& found, const FabricMap& plan, const std::vector<Endpoint>& endpoints,
          const std::vector<CheckRecord>& preflight = {}) {
    header.endpoints = endpoints;
    header.checks = preflight;
    add_cabling_check(check_cabling(found, plan, endpoints), header, findings);
    for (const HostState& host :
         HostClassifier(header).with_verdict({Verdict::pass}, findings).hosts)
      standings += host.reasons[0].finding ? name_of(host.standing)[0] : '-';
  }

  std::int64_t rows(Verdict outcome) const {
    return std::ranges::count(header.checks, outcome, &CheckRecord::outcome);
  }
};

/// Keeps what LLDP shows: the run's NICs and their leaves.
FabricMap by_lldp(FabricMap map) {
  map.cables.clear();
  std::erase_if(map.nics, [](const NicPortRecord& nic) { return !nic.rank; });
  std::erase_if(map.switches, [&](const SwitchRecord& each) {
    return std::ranges::count(map.nics, each.name, &NicPortRecord::switch_name) == 0;
  });
  for (SwitchRecord& each : map.switches) each.subnet.reset();
  return map;
}

TEST(Cabling, HealthyFabricsHaveNoFinding) {
  for (const FatTreeShape& shape :
       {FatTreeShape{},
        {.leaves = 1, .spines = 0},
        {.leaves = 2, .spines = 1, .hosts_per_leaf = 1},
        {.leaves = 2, .rails = 4, .parallel_links = 2, .pods = 3, .cores = 2}}) {
    CabledFabric fabric(shape);
    EXPECT_THAT(named(fabric.map), IsEmpty());
    EXPECT_THAT(named(fabric.map, fabric.map), IsEmpty());
    const auto endpoints = fabric.run_on(2);
    EXPECT_THAT(named(by_lldp(fabric.map), fabric.map, endpoints), IsEmpty());
  }
}

TEST(Cabling, NothingIsCheckedWhereNothingIsKnown) {
  EXPECT_THAT(Checked({}, {}, CabledFabric({.leaves = 1}).run_on(4)).header.checks, IsEmpty());
}

TEST(Cabling, AMissingUplinkIsNamedOnceWithBothPorts) {
  const CabledFabric plan({.leaves = 2, .parallel_links = 2, .pods = 2, .cores = 2});
  CabledFabric found = plan;
  found.unplug("leaf2", "8");
  found.unplug("spine3", "6");
  EXPECT_THAT(named(found.map),
              ElementsAre("warn the link leaf2 port 8 <-> spine2 port 4: missing cable",
                          "warn the link spine3 port 6 <-> core2 port 3: missing cable"));
  EXPECT_THAT(cabling_findings(check_cabling(found.map, {}, {}))[0].evidence,
              AllOf(HasSubstr("3 uplinks, where similar switches have 4"), HasSubstr("inferred")));
  EXPECT_THAT(named(found.map, plan.map),
              ElementsAre("fail the link leaf2 port 8 <-> spine2 port 4: missing cable",
                          "fail the link spine3 port 6 <-> core2 port 3: missing cable"));
}

TEST(Cabling, ALeafThatWasBuiltSmallerOrLargerIsNoFault) {
  CabledFabric fabric({.leaves = 6, .spines = 4, .hosts_per_leaf = 8, .parallel_links = 2});
  for (int spine = 1; spine <= 4; ++spine) {
    fabric.add_nic(fmt::format("login{}", spine), "mlx5_0", "small");
    fabric.add_trunk("small", fmt::format("spine{}", spine));
    fabric.add_trunk("leaf1", fmt::format("spine{}", spine));
  }
  EXPECT_THAT(named(fabric.map), IsEmpty());
}

TEST(Cabling, WhereLeavesTakeDifferentSpinesOnlyTheCountIsNamed) {
  CabledFabric fabric;
  for (int leaf = 0; leaf < 12; ++leaf) {
    const auto name = fmt::format("leaf{}", leaf);
    for (int each = 0; each < 4; ++each) {
      fabric.add_nic(fmt::format("node{}", 4 * leaf + each), "mlx5_0", name);
      fabric.add_trunk(name, fmt::format("spine{}", (leaf + each) % 12));
    }
  }
  EXPECT_THAT(named(fabric.map), IsEmpty());
  fabric.unplug("leaf3", "4");
  EXPECT_THAT(named(fabric.map), ElementsAre(HasSubstr("leaf3")));
}

TEST(Cabling, SwappedTrunksAreOneFinding) {
  const CabledFabric plan({.leaves = 6, .spines = 3});
  CabledFabric found = plan;
  found.unplug("leaf1", "5");
  found.unplug("leaf2", "6");
  found.plug("leaf1", "5", "spine2", "2");
  found.plug("leaf2", "6", "spine1", "1");
  EXPECT_THAT(named(found.map, plan.map),
              ElementsAre("fail the link leaf1 port 5 <-> spine2 port 2: swapped cables"));
  EXPECT_THAT(named(found.map),
              ElementsAre("warn the link leaf1 port 5 <-> spine2 port 2: swapped cables"));
  EXPECT_THAT(cabling_findings(check_cabling(found.map, plan.map, {}))[0].evidence,
              HasSubstr("leaf2 port 6 to spine1 port 1"));
}

TEST(Cabling, ATrunkOnAnotherPortOrAnExtraOneWarnsAndOneToAnotherSwitchFails) {
  const CabledFabric plan({.leaves = 6, .spines = 3});
  CabledFabric found = plan;
  found.unplug("leaf1", "5");
  found.plug("leaf1", "5", "spine1", "30");
  found.unplug("leaf2", "5");
  found.plug("leaf2", "5", "spine3", "30");
  found.add_trunk("leaf3", "spine2");
  EXPECT_THAT(named(found.map, plan.map),
              ElementsAre("fail the link leaf2 port 5 <-> spine3 port 30: wrong port",
                          "warn the link leaf1 port 5 <-> spine1 port 30: wrong port",
                          "warn the link leaf3 port 8 <-> spine2 port 7: extra cable"));
}

TEST(Cabling, AnAbsentSwitchIsOneFindingAndAPlanMayCoverLess) {
  const CabledFabric whole({.spines = 3});
  for (const auto& [gone, severity] :
       {std::pair<std::string, const char*>("spine2", "fail"), {"leaf4", "warn"}}) {
    CabledFabric part = whole;
    part.unplug(gone, "");
    EXPECT_EQ(std::erase_if(part.map.switches,
                            [name = gone](const SwitchRecord& each) { return each.name == name; }),
              1U);
    EXPECT_THAT(named(part.map, whole.map),
                ElementsAre(fmt::format("{} switch {}: missing cable", severity, gone)));
    EXPECT_THAT(named(whole.map, part.map), IsEmpty());
  }
}

TEST(Cabling, SwappedHostCablesAccuseBothHostsOfTheRunAndNoOther) {
  CabledFabric plan({.hosts_per_leaf = 2});
  const auto endpoints = plan.run_on(6);
  CabledFabric found = plan;
  CabledFabric::swap_cables(found.nic("node2"), found.nic("node3"));
  const Checked by_neighbours(by_lldp(found.map), plan.map, endpoints);
  EXPECT_THAT(named(by_neighbours.findings),
              ElementsAre("fail node2:mlx5_0 on leaf2 port 1: swapped cables",
                          "fail node3:mlx5_0 on leaf1 port 2: swapped cables"));
  EXPECT_EQ(by_neighbours.standings, "-bb---");

  found = plan;
  CabledFabric::swap_cables(found.nic("node8"), found.nic("node1"));
  found.unplug("leaf4", "1");
  const Checked in_subnet(found.map, plan.map, endpoints);
  EXPECT_THAT(named(in_subnet.findings),
              ElementsAre("fail node1:mlx5_0 on leaf4 port 2: swapped cables",
                          "warn the link node7:mlx5_0 <-> leaf4 port 1: missing cable"));
  EXPECT_EQ(in_subnet.standings, "b-----");
}

TEST(Cabling, AnotherPortOfTheRightSwitchOnlyWarns) {
  CabledFabric plan({.leaves = 2});
  const auto endpoints = plan.run_on(8);
  CabledFabric found = plan;
  found.move_cable(found.nic("node1"), "leaf1");
  found.move_cable(found.nic("node2"), "leaf2");
  found.add_nic("stray", "mlx5_0", "leaf2");
  const Checked run(found.map, plan.map, endpoints);
  EXPECT_THAT(named(run.findings),
              ElementsAre("fail node2:mlx5_0 on leaf2 port 7: wrong port",
                          "warn node1:mlx5_0 on leaf1 port 7: wrong port",
                          "warn the link stray:mlx5_0 <-> leaf2 port 8: extra cable"));
  EXPECT_EQ(run.standings, "-b------");
}

TEST(Cabling, APlanMayNameSwitchesAndNumberPortsInItsOwnWay) {
  const CabledFabric found({.hosts_per_leaf = 6});
  for (const char* form : {"swp{}", "1{}"}) {
    FabricMap plan = found.map;
    const auto rename = [&](std::string& name, std::string& port) {
      name = "rack-" + std::string(name.rbegin(), name.rend());
      port = replaced(form, "{}", port);
    };
    for (SwitchRecord& each : plan.switches) rename(each.name, each.id);
    for (SwitchRecord& each : plan.switches) each.id.clear();
    for (NicPortRecord& each : plan.nics) rename(each.switch_name, each.switch_port);
    for (CableRecord& each : plan.cables) {
      rename(each.from, each.port);
      rename(each.to, each.to_port);
    }
    EXPECT_THAT(named(found.map, plan), IsEmpty()) << form;
    CabledFabric moved = found;
    moved.move_cable(moved.nic("node1"), "leaf3");
    EXPECT_THAT(named(moved.map, plan),
                ElementsAre("fail the link node1:mlx5_0 <-> leaf3 port 9: wrong port"))
        << form;
  }
}

TEST(Cabling, SlurmsSwitchStandsForTheLeavesOfAllRails) {
  CabledFabric found({.leaves = 2, .hosts_per_leaf = 8, .rails = 4});
  FabricMap slurm{{{"unit0"}, {"unit1"}}};
  for (int host = 0; host < 16; ++host)
    slurm.nics.push_back({fmt::format("node{}", host + 1), "", fmt::format("unit{}", host / 8)});
  EXPECT_THAT(named(found.map, slurm), IsEmpty());
  CabledFabric::swap_cables(found.nic("node1", "mlx5_1"), found.nic("node1", "mlx5_2"));
  EXPECT_THAT(named(found.map, slurm), ElementsAre(HasSubstr("swapped cables")));
}

TEST(Cabling, APlanThatIsFictionIsOneFindingAndAccusesNobody) {
  CabledFabric found({.leaves = 2, .hosts_per_leaf = 8});
  const auto endpoints = found.run_on(16);
  FabricMap plan = found.map;
  for (NicPortRecord& nic : plan.nics) nic.switch_name = *nic.rank % 2 == 0 ? "leaf1" : "leaf2";
  EXPECT_FALSE(check_cabling(found.map, plan, endpoints).believes_plan());
  const Checked run(found.map, plan, endpoints);
  EXPECT_THAT(named(run.findings), ElementsAre("fail the cluster: wrong topology"));
  EXPECT_EQ(run.standings, std::string(16, 'u'));

  plan = found.map;
  plan.nics.resize(3);
  EXPECT_THAT(Checked({}, plan, endpoints).findings.at(0).evidence,
              HasSubstr("3 of the run's 16 NICs"));
}

TEST(Cabling, APlanThatNothingVerifiesIsSkipped) {
  CabledFabric plan({.leaves = 2});
  const auto endpoints = plan.run_on(8);
  const Checked run({}, plan.map, endpoints);
  EXPECT_THAT(run.findings, IsEmpty());
  EXPECT_EQ(run.rows(Verdict::skipped), 8 + 1);
  EXPECT_EQ(run.rows(Verdict::pass), 0);
  EXPECT_THAT(run.header.checks[0].found, HasSubstr("not verified"));
}

TEST(Cabling, TracesSuspectTheNicThatContradictsThePlanMost) {
  CabledFabric plan({.leaves = 2});
  const auto endpoints = plan.run_on(8);
  const auto findings = cabling_findings(check_cabling(
      {}, plan.map, endpoints,
      {{0, 1, false}, {1, 2, false}, {2, 3, true}, {3, 0, true}, {1, 5, true}, {0, 4, false}}));
  EXPECT_THAT(named(findings), ElementsAre("warn node2:mlx5_0: wrong port"));
}

TEST(Cabling, ANicOnAnotherRailsLeafLeavesItsHostNotCleared) {
  CabledFabric fabric({.leaves = 2, .rails = 4});
  const auto endpoints = fabric.run_on(8);
  fabric.move_cable(fabric.nic("node2", "mlx5_1"), "leaf1");
  CabledFabric::swap_cables(fabric.nic("node6", "mlx5_2"), fabric.nic("node6", "mlx5_3"));
  const Checked run(by_lldp(fabric.map), {}, endpoints);
  EXPECT_THAT(named(run.findings),
              ElementsAre("warn node2:mlx5_1 on leaf1 port 7: wrong rail",
                          "warn node6:mlx5_3 on leaf6 port 2: swapped cables"));
  EXPECT_THAT(run.findings[0].next_step, HasSubstr("to leaf3"));
  EXPECT_EQ(run.standings, "-u---u--");
}

TEST(Cabling, RailsAreNotJudgedWhereLeavesAreSharedAmongThem) {
  for (const int rails_per_leaf : {2, 4}) {
    CabledFabric fabric;
    for (int nic = 0; nic < 4 * 15; ++nic)
      fabric.add_nic(fmt::format("node{}", nic / 4), fmt::format("mlx5_{}", nic % 4),
                     fmt::format("leaf{}-{}", nic / 20, nic % 4 / rails_per_leaf));
    fabric.move_cable(fabric.nic("node1"), "leaf2-0");
    EXPECT_THAT(named(fabric.map), IsEmpty());
  }
}

TEST(Cabling, ALinkThatTrainedLowFailsUnlessItsNicIsOutsideTheRun) {
  CabledFabric fabric({.leaves = 2});
  fabric.train("leaf1", "5", infiniband_rate(1, "HDR"));
  fabric.train("leaf2", "2", infiniband_rate(4, "EDR"));
  const std::string trunk = "fail the link leaf1 port 5 <-> spine1 port 1: narrow link";
  EXPECT_THAT(named(fabric.map),
              ElementsAre(trunk, "fail the link node6:mlx5_0 <-> leaf2 port 2: slow link"));
  const auto few = fabric.run_on(5);
  EXPECT_THAT(named(fabric.map, {}, few),
              ElementsAre(trunk, "warn the link node6:mlx5_0 <-> leaf2 port 2: slow link"));
  const auto all = fabric.run_on(8);
  EXPECT_EQ(Checked(fabric.map, {}, all).standings, "-----b--");
  EXPECT_THAT(
      named(Checked(fabric.map, {}, all, {{"node6", "mlx5_0", "link_rate", Verdict::fail, "", ""}})
                .findings),
      ElementsAre(trunk));
}

TEST(Cabling, AClassOfSlowerLinksIsNoFault) {
  LinkRate by_its_cable = infiniband_rate(4, "EDR");
  by_its_cable.enabled_speed = "HDR";
  CabledFabric fabric({.leaves = 6, .spines = 4, .hosts_per_leaf = 12});
  fabric.train("leaf1", "", by_its_cable);
  fabric.train("spine4", "", infiniband_rate(4, "EDR"));
  for (const char* port : {"1", "2", "3", "4"})
    fabric.train("leaf2", port, infiniband_rate(2, "HDR"));
  for (const auto& [host, leaf] :
       {std::pair("store1", "leaf3"), {"store2", "leaf4"}, {"ufm", "leaf5"}})
    infiniband_rate(4, "FDR").copy_to(fabric.add_nic(host, "mlx5_0", leaf));
  EXPECT_THAT(named(fabric.map), IsEmpty());
}

TEST(Cabling, ThePlanOrThePortsShowWhatNoMajorityDoes) {
  const CabledFabric plan({.leaves = 2, .spines = 1});
  CabledFabric found = plan;
  found.train("spine1", "", infiniband_rate(4, "EDR"));
  EXPECT_THAT(named(found.map), IsEmpty());
  EXPECT_THAT(named(found.map, plan.map),
              ElementsAre(HasSubstr("slow link"), HasSubstr("slow link")));
  LinkRate narrow = infiniband_rate(1, "HDR");
  narrow.enabled_lanes = 4;
  found.train("spine1", "", narrow);
  EXPECT_THAT(named(found.map), ElementsAre(HasSubstr("narrow link"), HasSubstr("narrow link")));
}

TEST(Cabling, APlanExcusesWhatItStatesButADumpDoesNot) {
  CabledFabric found({.leaves = 2, .rails = 2});
  found.train("leaf1", "1", infiniband_rate(4, "EDR"));
  found.unplug("leaf2", "5");
  CabledFabric::swap_cables(found.nic("node8"), found.nic("node8", "mlx5_1"));
  FabricMap plan = found.map;
  EXPECT_THAT(named(found.map, plan),
              ElementsAre(HasSubstr("slow"), HasSubstr("swapped"), HasSubstr("missing")));
  for (SwitchRecord& each : plan.switches) each.subnet.reset();
  EXPECT_THAT(named(found.map, plan), IsEmpty());
}

FabricMap as_ethernet(FabricMap map) {
  for (SwitchRecord& each : map.switches) each.subnet.reset();
  return map;
}

TEST(Cabling, ALeafThatLostAllItsUplinksIsNamedButASeparateNetworkIsNot) {
  CabledFabric plan({.leaves = 4});
  for (const char* host : {"store1", "store2"}) plan.add_nic(host, "mlx5_0", "island");
  CabledFabric found = plan;
  for (const char* port : {"5", "6"}) found.unplug("leaf2", port);
  EXPECT_THAT(named(as_ethernet(found.map)),
              ElementsAre(AllOf(HasSubstr("leaf2"), HasSubstr("few uplinks"))));
  EXPECT_THAT(named(as_ethernet(found.map), as_ethernet(plan.map)),
              ElementsAre("fail the link leaf2 port 5 <-> spine1 port 2: missing cable",
                          "fail the link leaf2 port 6 <-> spine2 port 2: missing cable"));
  EXPECT_THAT(named(as_ethernet(found.map), as_ethernet(found.map)), IsEmpty());
}

TEST(Cabling, NoCableIsMissingBetweenSwitchesThatWereOnlyHeard) {
  const CabledFabric plan({.leaves = 4});
  CabledFabric found = plan;
  for (const char* leaf : {"leaf3", "leaf4"}) found.unplug(leaf, "6");
  found.map = as_ethernet(found.map);
  const auto hear_only = [&](const Strings& names) {
    for (SwitchRecord& each : found.map.switches)
      each.is_heard_only = std::ranges::count(names, each.name) > 0;
  };
  hear_only({"leaf3", "leaf4", "spine2"});
  EXPECT_THAT(named(found.map), IsEmpty());
  EXPECT_THAT(named(found.map, plan.map), IsEmpty());
  EXPECT_THAT(describe_plan_standing(check_cabling(found.map, plan.map, {})),
              HasSubstr("6 of its 8 trunks"));
  hear_only({"leaf3", "leaf4"});
  EXPECT_THAT(named(found.map), testing::SizeIs(2));
  EXPECT_THAT(named(found.map, plan.map), testing::SizeIs(2));
}

TEST(Cabling, ACableIntoTheWrongTierIsNamedWithoutAPlan) {
  CabledFabric found({.leaves = 2, .hosts_per_leaf = 8, .rails = 3});
  found.move_cable(found.nic("node3"), "spine1");
  found.unplug("leaf4", "9");
  found.plug("leaf4", "9", "leaf5", "20");
  EXPECT_THAT(named(found.map),
              ElementsAre("warn the link leaf4 port 9 <-> leaf5 port 20: wrong port",
                          "warn the link node3:mlx5_0 <-> spine1 port 7: wrong port"));
}

TEST(Cabling, SeveralSlowLinksOnOneLeafDoNotExcuseEachOther) {
  CabledFabric found({.leaves = 4, .spines = 4, .hosts_per_leaf = 8, .rails = 2});
  for (const char* port : {"1", "2", "3", "9", "10", "11"})
    found.train("leaf1", port, infiniband_rate(4, "EDR"));
  EXPECT_THAT(named(found.map), AllOf(testing::SizeIs(6), testing::Each(HasSubstr("slow link"))));
}

std::string printed(const FabricMap& found, const FabricMap& plan = {}) {
  std::string text(4096, '\0');
  std::FILE* out = fmemopen(text.data(), text.size(), "w");
  print_topology(out, TopologyForm::text, found, check_cabling(found, plan, {}), {});
  EXPECT_EQ(std::fclose(out), 0);
  return text.substr(0, text.find('\0'));
}

TEST(Cabling, TheOutputSaysHowMuchWasChecked) {
  const CabledFabric fabric({.leaves = 2, .rails = 2});
  EXPECT_THAT(printed(fabric.map),
              AllOf(HasSubstr("16 of 16 NICs; the uplinks of 4 switches; the rate of 24 of 24"),
                    HasSubstr("no anomaly")));
  const FabricMap hosts{{{"leaf1"}}, {{"other1", "", "leaf1"}, {"other2", "", "leaf1"}}};
  EXPECT_THAT(printed(hosts), HasSubstr("NOT CHECKED: "));
  EXPECT_THAT(printed(fabric.map, hosts), HasSubstr("NOT CHECKED against the plan"));
}

TEST(Cabling, RoutesThatDoNotResolveAreOneFindingButAMissingTableIsNone) {
  CabledFabric fabric({.leaves = 2, .spines = 1, .hosts_per_leaf = 1});
  fabric.nic("node1").lid = 1;
  fabric.nic("node2").lid = 2;
  fabric.map.forwarding = {
      {"leaf1", 1, "1"}, {"leaf1", 2, "2"}, {"leaf2", 1, "2"}, {"leaf2", 2, "1"}};
  EXPECT_THAT(named(fabric.map), IsEmpty());
  fabric.map.forwarding.push_back({"spine1", 1, "1"});
  EXPECT_THAT(
      cabling_findings(check_cabling(fabric.map, {}, {})).at(0).evidence,
      "1 of 2 routes resolve; on the way to node2:mlx5_0, for one, spine1 has no entry for it");
}

}  // namespace
}  // namespace fabricmark::cabling_check_test
