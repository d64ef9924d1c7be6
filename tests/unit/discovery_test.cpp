#include <fmt/core.h>
#include <gmock/gmock.h>

#include "discovery/fabric_join.hpp"
#include "discovery/subnet_readers.hpp"
#include "fabric/fabric.hpp"
#include "replay/launch_map.hpp"

namespace fabricmark::discovery_test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using Ranks = std::vector<Rank>;

/// The ranks go host by host.
std::vector<Endpoint> cluster(int hosts, int rails) {
  std::vector<Endpoint> endpoints(hosts * rails);
  for (Rank rank = 0; rank < hosts * rails; ++rank) {
    Endpoint& each = endpoints[rank];
    each.rank = rank;
    each.host = fmt::format("gpu{}", rank / rails);
    each.rail = rank % rails;
    each.device = fmt::format("mlx5_{}", each.rail);
    each.guid = fmt::format("{:#018x}", rank + 1);
    each.lid = 1 + rank / rails;
  }
  return endpoints;
}

SubnetDiscovery subnet_of(const std::string& id, const std::vector<Endpoint>& endpoints,
                          const Ranks& ranks) {
  SubnetDiscovery found{.map = {{{"leaf", id}}}};
  for (const Rank rank : ranks) {
    const Endpoint& each = endpoints[rank];
    found.port_guids.push_back(each.guid);
    found.map.nics.push_back({.host = each.host,
                              .device = each.device,
                              .switch_name = "leaf",
                              .id = each.guid,
                              .lid = each.lid,
                              .rank = rank});
  }
  found.map.forwarding.push_back({"leaf", 1, "1"});
  return found;
}

const SubnetDiscovery refused{SubnetRefusal{SubnetObstacle::no_privilege}};

TEST(SubnetReaders, OneReadingServesAllRailsOfItsSubnet) {
  const auto endpoints = cluster(2, 2);
  SubnetReaders readers(endpoints);
  EXPECT_EQ(readers.candidates(), (Ranks{0, 1}));
  readers.take(0, refused);
  readers.take(1, subnet_of("a", endpoints, {0, 1, 2, 3}));
  EXPECT_THAT(readers.candidates(), IsEmpty());
  EXPECT_THAT(readers.refusals(), IsEmpty());
}

TEST(SubnetReaders, SubnetsWithTheSameLidsAndNamesStayApart) {
  const auto endpoints = cluster(2, 2);
  SubnetReaders readers(endpoints);
  readers.take(0, subnet_of("a", endpoints, {0, 2}));
  EXPECT_EQ(readers.candidates(), Ranks{1});
  readers.take(1, subnet_of("b", endpoints, {1, 3}));
  ASSERT_EQ(readers.readings().size(), 2U);
  FoundFabric found;
  for (const int number : {0, 1}) found.add_subnet(readers.readings()[number].found, number);
  EXPECT_EQ(found.map.switches[1].subnet, 1);
  EXPECT_EQ(found.map.switches[1].name, "leaf (b)");
  EXPECT_EQ(found.map.nics[3].switch_name, "leaf (b)");
  EXPECT_EQ(found.map.forwarding[1].switch_name, "leaf (b)");
}

TEST(SubnetReaders, GivesARailUpAfterThreeHosts) {
  const auto endpoints = cluster(100, 1);
  SubnetReaders readers(endpoints);
  Ranks tried;
  while (!readers.candidates().empty())
    readers.take(tried.emplace_back(readers.candidates()[0]), refused);
  EXPECT_EQ(tried, (Ranks{0, 1, 2}));
  EXPECT_EQ(readers.refusals().size(), 3U);
}

TEST(SubnetReaders, KeepsTheLargerOfTwoReadingsOfOneSubnet) {
  const auto endpoints = cluster(3, 1);
  SubnetReaders readers(endpoints);
  readers.take(0, subnet_of("a", endpoints, {0}));
  readers.take(1, subnet_of("a", endpoints, {0, 1, 2}));
  ASSERT_EQ(readers.readings().size(), 1U);
  EXPECT_EQ(readers.readings()[0].reader, 1);
}

TEST(FabricJoin, UsesSavedTablesOnlyWhileTheLidsAreTheSame) {
  auto endpoints = cluster(2, 1);
  const FabricMap saved = subnet_of("a", endpoints, {0, 1}).map;
  EXPECT_EQ(join_fabric({}, saved, endpoints, PlanUse::complete).map.forwarding.size(), 1U);
  endpoints[1].lid = 77;
  const JoinedFabric joined = join_fabric({}, saved, endpoints, PlanUse::complete);
  EXPECT_EQ(joined.stale_lid, 1);
  EXPECT_THAT(joined.map.forwarding, IsEmpty());
  EXPECT_EQ(endpoints[1].switch_name, "leaf");
}

TEST(FabricJoin, ASavedSubnetOnlyWarnsOfItsNarrowTrunk) {
  auto endpoints = cluster(2, 1);
  FabricMap saved = subnet_of("a", endpoints, {0, 1}).map;
  saved.forwarding.clear();
  saved.switches.push_back({"spine", "b"});
  for (SwitchRecord& each : saved.switches) each.subnet = 0;
  saved.cables = {{"leaf", "9", "", "spine", "1", "", 1, "HDR", 50, 4, "HDR"},
                  {"spine", "1", "", "leaf", "9", "", 1, "HDR", 50, 4, "HDR"}};
  const JoinedFabric joined = join_fabric({}, saved, endpoints, PlanUse::complete);
  ASSERT_EQ(joined.check.faults.size(), 1U);
  EXPECT_EQ(joined.check.faults[0].kind, FindingKind::narrow_link);
  EXPECT_EQ(joined.check.faults[0].severity, Verdict::warn);
}

TEST(LaunchMap, AResumedRunKeepsItsMapAndGainsTheNewNics) {
  const auto endpoints = cluster(3, 1);
  FabricMap stored = subnet_of("a", endpoints, {0, 1}).map;
  stored.nics[1].rank.reset();
  FabricMap launch = subnet_of("a", endpoints, {1, 2}).map;
  launch.switches.push_back({"new"});
  launch.nics[1].switch_name = "new";
  join_launch_map(launch, stored);
  ASSERT_EQ(stored.nics.size(), 3U);
  for (const Rank rank : {0, 1, 2}) EXPECT_EQ(stored.nics[rank].rank, rank);
  EXPECT_EQ(stored.switches.back().name, "new");
}

/// Leaves with a subnet each, and spines that answer from the port by which a probe came in.
struct RoutedFabric {
  int leaves = 4;
  int per_leaf = 4;
  int spines = 2;
  bool answers = true;
  std::vector<Endpoint> endpoints = cluster(leaves * per_leaf, 1);

  static std::string address(int leaf, int spine, bool at_leaf) {
    return fmt::format("10.{}.{}.{}", spine, leaf, at_leaf ? 1 : 0);
  }

  template <class LeafOf>
  FabricMap plan(const LeafOf& leaf_of, bool has_trunks = false) const {
    FabricMap map;
    std::set<int> used;
    for (const Endpoint& each : endpoints) {
      const int leaf = *used.insert(leaf_of(each.rank)).first;
      map.nics.push_back({each.host, each.device, fmt::format("leaf{}", leaf)});
      map.nics.back().rank = each.rank;
    }
    for (const int leaf : used) map.switches.push_back({fmt::format("leaf{}", leaf)});
    for (int spine = 0; has_trunks && spine < spines; ++spine) {
      const std::string upper =
          map.switches.emplace_back(SwitchRecord{fmt::format("spine{}", spine)}).name;
      for (const int leaf : used) {
        const auto lower = fmt::format("leaf{}", leaf);
        const auto down = address(leaf, spine, false);
        const auto up = address(leaf, spine, true);
        map.cables.push_back({lower, upper, up, upper, lower, down});
        map.cables.push_back({upper, lower, down, lower, upper, up});
      }
    }
    return map;
  }

  JoinedFabric discover(const FabricMap& planned) {
    FoundFabric found;
    for (const Endpoint& each : endpoints)
      found.traces.subnets.push_back(fmt::format("10.200.{}.0/24", each.rank / per_leaf));
    for (const auto& [from, to, key] :
         choose_traces(endpoints, found.traces.subnets, {}, planned)) {
      const int spine = (from * 7 + to * 5 + key.src_port * 3) % spines;
      const auto hops =
          fmt::format("10.200.{}.254 {} {}", from / per_leaf,
                      address(from / per_leaf, spine, false), address(to / per_leaf, spine, true));
      found.traces.records.push_back(
          {0, {}, from, to, key.src_port, key.dst_port, answers ? hops : "* * *", true});
    }
    EXPECT_LE(found.traces.records.size(), endpoints.size() * (traces_per_nic + 1));
    return join_fabric(std::move(found), planned, endpoints, PlanUse::complete);
  }
};

int true_leaf(Rank rank) { return rank / 4; }
int leaf_after_a_swap(Rank rank) { return true_leaf(rank == 1 ? 9 : rank == 9 ? 1 : rank); }

TEST(DiscoveryTraces, ARailThatIsOneSubnetNeedsNone) {
  const auto endpoints = cluster(4, 2);
  const Strings subnets{"a", "b", "a", "b", "a", "b", "a", "b"};
  EXPECT_THAT(choose_traces(endpoints, subnets, {}, {}), IsEmpty());
}

TEST(DiscoveryTraces, BearOutATruePlanEvenIfSwitchesAreSilent) {
  RoutedFabric fabric{.answers = false};
  const CablingCheck check = fabric.discover(fabric.plan(true_leaf)).check;
  EXPECT_EQ(check.plan, PlanStanding::verified);
  EXPECT_THAT(check.faults, IsEmpty());
  EXPECT_EQ(fabric.endpoints[5].switch_name, "leaf1");
}

TEST(DiscoveryTraces, AFictitiousPlanIsNotBelieved) {
  for (const int leaves : {1, 4, 8}) {
    RoutedFabric fabric;
    const auto check = fabric.discover(fabric.plan([&](Rank rank) { return rank % leaves; })).check;
    EXPECT_EQ(check.plan, PlanStanding::contradicted) << leaves;
    EXPECT_EQ(fabric.endpoints[0].switch_name, "");
  }
}

TEST(DiscoveryTraces, APlanThatSplitsEachSubnetIsNeitherBorneOutNorAccused) {
  RoutedFabric fabric;
  const auto check = fabric.discover(fabric.plan([](Rank rank) { return rank / 2; })).check;
  EXPECT_EQ(check.plan, PlanStanding::unverified);
  EXPECT_THAT(check.faults, IsEmpty());
}

TEST(DiscoveryTraces, ARunDoesNotGoByALeafThatTheyContradict) {
  RoutedFabric fabric{.leaves = 8};
  const auto check = fabric.discover(fabric.plan(leaf_after_a_swap)).check;
  ASSERT_TRUE(check.believes_plan());
  EXPECT_FALSE(check.faults.empty());
  EXPECT_EQ(fabric.endpoints[1].switch_name, "");
  EXPECT_EQ(fabric.endpoints[9].switch_name, "");
  EXPECT_EQ(fabric.endpoints[20].switch_name, "leaf5");
}

TEST(DiscoveryTraces, ThePlansAddressesShowASwap) {
  RoutedFabric fabric;
  const auto faults = fabric.discover(fabric.plan(leaf_after_a_swap, true)).check.faults;
  ASSERT_EQ(faults.size(), 1U);
  EXPECT_EQ(faults[0].kind, FindingKind::swapped_cables);
  EXPECT_EQ(fabric.endpoints[1].switch_name, "leaf0");
  EXPECT_EQ(fabric.endpoints[9].switch_name, "leaf2");
}

TEST(DiscoveryTraces, ShowTheSwitchesAndTrunksOf4096Nics) {
  RoutedFabric fabric{.leaves = 128, .per_leaf = 32, .spines = 31};
  const FabricMap map = fabric.discover({}).map;
  EXPECT_EQ(std::ranges::count(map.switches, 1, &SwitchRecord::tier), 128);
  EXPECT_EQ(std::ranges::count(map.switches, 2, &SwitchRecord::tier), 31);
  EXPECT_EQ(map.cables.size(), 2U * 128 * 31);
  EXPECT_EQ(map.nics.size(), 4096U);
  EXPECT_EQ(fabric.endpoints[0].switch_name, "");
}

TEST(DiscoveryTraces, LendBlameTheirNamesButAreNoPlan) {
  RoutedFabric routed;
  const FabricMap map = routed.discover({}).map;
  const auto trunk = std::ranges::find(map.cables, "10.1.3.0", &CableRecord::to_address);
  ASSERT_NE(trunk, map.cables.end());
  const Fabric fabric(routed.endpoints, map,
                      {{0, {}, 12, 8, 1, 1, "10.200.3.254 10.1.3.0 10.1.2.1", true}});
  EXPECT_FALSE(fabric.is_whole());
  EXPECT_THAT(split(fabric.describe(fabric.route({12, 8, {1, 1}})), '>'),
              ElementsAre("10.200.3.254", trunk->to, "10.200.2.254"));
}

}  // namespace
}  // namespace fabricmark::discovery_test
