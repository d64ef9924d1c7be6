// A discovery that misses a part of the fabric, and a run that uses only a part.

#include "discovery/fabric_join.hpp"
#include "output/cabling_text.hpp"
#include "output/conclusion_text.hpp"
#include "output/discovery_text.hpp"
#include "output/finding_text.hpp"
#include "output/topology_report.hpp"
#include "tests/unit/cabled_fabric.hpp"
#include "tests/unit/support.hpp"

namespace fabricmark::partial_fabric_test {
namespace {

using testing::IsEmpty;

/// A leaf has its hosts on ports 1 and 2, and then the spines.
CabledFabric two_tiers() { return CabledFabric({.spines = 4, .hosts_per_leaf = 2}); }

/// Each switch has its name as its ID.
FoundFabric found_in(SubnetDiscovery subnet) {
  for (SwitchRecord& each : subnet.map.switches) each.id = each.name;
  FoundFabric found;
  found.add_subnet(std::move(subnet), 0);
  return found;
}

JoinedFabric joined(FoundFabric found) {
  std::vector<Endpoint> no_run;
  return join_fabric(std::move(found), {}, no_run, PlanUse::check);
}

Strings named_by(const CablingCheck& check) {
  Strings names;
  for (const auto& findings : {cabling_findings(check), discovery_findings(check)}) {
    for (const Finding& each : findings)
      names.push_back(headline(each) + (each.accuses() ? "" : "?"));
  }
  return names;
}

ExitStatus status_of(const JoinedFabric& fabric) {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> out(std::tmpfile(), std::fclose);
  return print_topology(out.get(), TopologyForm::text, fabric.map, fabric.check, {});
}

const std::string incomplete = "the cluster: incomplete discovery?";

TEST(IncompleteDiscovery, IsNeverClean) {
  const FabricMap map = two_tiers().map;
  EXPECT_EQ(status_of(joined(found_in({.map = map}))), ExitStatus::pass);
  FoundFabric one_of_two = found_in({.map = map});
  one_of_two.add_refusal({SubnetObstacle::no_answer});
  for (const FoundFabric& found :
       {found_in({.map = map, .silent = {{"spine1", "spine1", 5}}}),
        found_in({.map = map, .without_table = {"leaf1"}}), one_of_two}) {
    const JoinedFabric fabric = joined(found);
    EXPECT_THAT(named_by(fabric.check), ElementsAre(incomplete));
    EXPECT_EQ(status_of(fabric), ExitStatus::could_not_run);
    RunHeader header;
    std::vector<Finding> findings;
    add_cabling_check(fabric.check, header, findings);
    add_discovery_check(fabric.check, header, findings);
    EXPECT_EQ(findings.size(), 1);
    EXPECT_THAT(header.checks, testing::Contains(testing::Field(&CheckRecord::check, "trunks")));
    EXPECT_THAT(header.checks,
                testing::Each(testing::Field(&CheckRecord::outcome, testing::Ne(Verdict::pass))));
  }
}

TEST(IncompleteDiscovery, AUserWhoMayReadNothingGetsNoFinding) {
  FoundFabric found;
  found.add_refusal({SubnetObstacle::no_privilege});
  EXPECT_THAT(named_by(joined(found).check), IsEmpty());
}

TEST(IncompleteDiscovery, AHungHostHidesNoUnpluggedTrunk) {
  CabledFabric fabric = two_tiers();
  fabric.unplug("leaf2", "1");
  fabric.unplug("leaf2", "4");
  EXPECT_THAT(
      named_by(joined(found_in({.map = fabric.map, .silent = {{"leaf2", "leaf2", 1}}})).check),
      ElementsAre("the link leaf2 port 4 <-> spine2 port 2: missing cable?", incomplete));
  EXPECT_THAT(
      named_by(joined(found_in({.map = fabric.map, .silent = {{"leaf2", "leaf2", 4}}})).check),
      ElementsAre(incomplete));
}

TEST(IncompleteDiscovery, AnInactiveTrunkIsNamedOnce) {
  const SubnetDiscovery subnet{
      .map = two_tiers().map,
      .inactive = {{"leaf1", "leaf1", 1}, {"leaf2", "leaf2", 3}, {"spine1", "spine1", 2}}};
  EXPECT_THAT(named_by(joined(found_in(subnet)).check),
              ElementsAre("the link leaf2 port 3 <-> spine1 port 2: inactive link?"));
}

/// There are two pods of eight hosts. A spine has the cores on its ports from 5.
Verdict narrow_trunk_in_run(const std::string& on, const std::string& port, int hosts) {
  CabledFabric fabric({.hosts_per_leaf = 2, .pods = 2, .cores = 3});
  fabric.train(on, port, infiniband_rate(1, "HDR"));
  const auto endpoints = fabric.run_on(hosts);
  const auto faults = check_cabling(fabric.map, {}, endpoints).faults;
  return faults.size() == 1 ? faults[0].severity : Verdict::incomplete;
}

TEST(SmallRun, FailsOnlyForATrunkThatItsTrafficMayCross) {
  EXPECT_EQ(narrow_trunk_in_run("leaf1", "3", 2), Verdict::warn);
  EXPECT_EQ(narrow_trunk_in_run("leaf1", "3", 3), Verdict::fail);
  EXPECT_EQ(narrow_trunk_in_run("leaf3", "3", 4), Verdict::warn);
  EXPECT_EQ(narrow_trunk_in_run("spine1", "5", 8), Verdict::warn);
  EXPECT_EQ(narrow_trunk_in_run("spine1", "5", 9), Verdict::fail);
  EXPECT_EQ(narrow_trunk_in_run("leaf8", "3", 0), Verdict::fail);
}

TEST(SmallRun, UncrossedTrunksAreListedOnlyIfTheyAreTheException) {
  std::vector<LinkVerdict> links;
  for (const char* spine : {"spine1", "spine2", "spine3"})
    links.push_back({{}, "leaf1", spine, spine, "1"});
  const auto summary = [&] {
    testing::internal::CaptureStdout();
    print_link_counts(Screen(stdout, {}), links);
    return testing::internal::GetCapturedStdout();
  };
  EXPECT_THAT(summary(), testing::EndsWith("3 never seen crossed\n"));
  links[0].crossed = links[1].crossed = true;
  EXPECT_THAT(summary(), HasSubstr("never seen crossed: the link leaf1 port spine3"));
}

}  // namespace
}  // namespace fabricmark::partial_fabric_test
