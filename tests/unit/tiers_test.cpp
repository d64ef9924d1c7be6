#include "fabric/cabling/tiers.hpp"

#include "tests/unit/cabled_fabric.hpp"
#include "tests/unit/support.hpp"

namespace fabricmark::tiers_test {
namespace {

/// Lists the switches whose tier is not the one that their name says.
Strings misplaced(FabricMap map) {
  assign_tiers(map);
  Strings names;
  for (const SwitchRecord& each : map.switches) {
    if (each.tier != (each.name.starts_with("leaf") ? 1 : each.name.starts_with("spine") ? 2 : 3))
      names.push_back(each.name);
  }
  return names;
}

TEST(Tiers, AFewHostsOnASpineOrACoreDoNotMakeItALeaf) {
  CabledFabric fabric({.leaves = 8, .spines = 4, .hosts_per_leaf = 8, .pods = 3, .cores = 4});
  EXPECT_THAT(misplaced(fabric.map), ElementsAre());
  for (const char* on : {"spine1", "spine1", "spine1", "spine6", "core2"})
    fabric.add_nic("ufm", "", on);
  EXPECT_THAT(misplaced(fabric.map), ElementsAre());
}

TEST(Tiers, ALeafOrAPodWithFewHostsOrNoneStaysBelowTheSpines) {
  CabledFabric fabric({.leaves = 4, .spines = 4, .hosts_per_leaf = 8, .pods = 3, .cores = 4});
  std::erase_if(fabric.map.nics, [](const NicPortRecord& nic) {
    const auto leaf = whole_number(nic.switch_name.substr(4));
    return leaf == 2 || leaf > 8 || (leaf == 5 && nic.switch_port != "1");
  });
  EXPECT_THAT(misplaced(fabric.map), ElementsAre());
}

TEST(Tiers, SlurmsTreeKeepsItsRootOnTop) {
  const FabricMap map{{{"leaf1"}, {"spine1"}, {"core1"}},
                      {{"node1", "", "leaf1"}},
                      {{"leaf1", "", "", "spine1", "", ""}, {"spine1", "", "", "core1", "", ""}}};
  EXPECT_THAT(misplaced(map), ElementsAre());
  EXPECT_EQ(summarise_tiers(CablingGraph(map))[0].oversubscription, std::nullopt);
}

TEST(Tiers, AMeshHasOneAndSwitchesWithoutNicsHaveNone) {
  CabledFabric mesh;
  for (int leaf = 0; leaf < 4; ++leaf) {
    for (int host = 0; host < 6 + leaf; ++host)
      mesh.add_nic("node", "", fmt::format("leaf{}", leaf));
    for (int other = 0; other < leaf; ++other)
      mesh.add_trunk(fmt::format("leaf{}", leaf), fmt::format("leaf{}", other));
  }
  EXPECT_THAT(misplaced(mesh.map), ElementsAre());
  EXPECT_EQ(summarise_tiers(CablingGraph(mesh.map))[0].crosslinks, 6);
  mesh.map.nics.clear();
  EXPECT_EQ(summarise_tiers(CablingGraph(mesh.map))[0].tier, std::nullopt);
}

TEST(Tiers, OversubscriptionGoesByRatesAndElseByCables) {
  CabledFabric fabric({.leaves = 2, .spines = 2, .hosts_per_leaf = 4});
  fabric.train("leaf2", "5", infiniband_rate(2, "HDR"));
  const Tier leaves = summarise_tiers(CablingGraph(fabric.map))[0];
  EXPECT_EQ(leaves.uplinks, 4);
  EXPECT_DOUBLE_EQ(*leaves.oversubscription, 1600.0 / 700);
  EXPECT_DOUBLE_EQ(*leaves.worst_oversubscription, 800.0 / 300);
  EXPECT_EQ(leaves.worst_switch, "leaf2");
  fabric.train("leaf2", "5", {});
  EXPECT_EQ(summarise_tiers(CablingGraph(fabric.map))[0].oversubscription, 2);
}

}  // namespace
}  // namespace fabricmark::tiers_test
