// Every single fault of some fat trees is named, and nothing else is.

#include "fabric/cabling/cabling_check.hpp"
#include "tests/unit/cabled_fabric.hpp"
#include "tests/unit/support.hpp"

namespace fabricmark::cabling_campaign_test {
namespace {

using Ports = std::set<std::string>;

const std::array shapes{
    FatTreeShape{.leaves = 2, .hosts_per_leaf = 2},
    FatTreeShape{.leaves = 3, .spines = 3, .hosts_per_leaf = 1, .parallel_links = 2},
    FatTreeShape{.leaves = 2, .hosts_per_leaf = 2, .pods = 2, .cores = 2},
    FatTreeShape{.leaves = 2, .hosts_per_leaf = 3, .rails = 3}};

/// Returns the switches' ports of the only fault, which must be of that kind.
Ports ports_of(FindingKind kind, const FabricMap& found, const FabricMap& plan) {
  const auto faults = check_cabling(found, plan, {}).faults;
  if (faults.size() != 1 || faults[0].kind != kind) {
    Ports kinds;
    for (const CablingFault& each : faults)
      kinds.insert(fmt::format("{} {}", name_of(each.kind), kinds.size()));
    return kinds;
  }
  Ports ports;
  for (const CablingEnds& cable : {faults[0].cable, faults[0].other.value_or(faults[0].cable)}) {
    for (const CablingEnd& end : {cable.from, cable.to}) {
      if (!end.nic) ports.insert(end.switch_name + "/" + end.port);
    }
  }
  return ports;
}

TEST(CablingCampaign, EachTrunkThatIsUnpluggedOrNarrowIsNamedWithBothPorts) {
  for (const FatTreeShape& shape : shapes) {
    const CabledFabric plan(shape);
    for (std::size_t row = 0; row < plan.map.cables.size(); row += 2) {
      const CableRecord& cable = plan.map.cables[row];
      const Ports ends{cable.from + "/" + cable.port, cable.to + "/" + cable.to_port};
      CabledFabric unplugged = plan;
      unplugged.unplug(cable.from, cable.port);
      CabledFabric narrow = plan;
      narrow.train(cable.from, cable.port, infiniband_rate(2, "HDR"));
      for (const FabricMap& given : {plan.map, FabricMap()}) {
        EXPECT_EQ(ports_of(FindingKind::missing_cable, unplugged.map, given), ends);
        EXPECT_EQ(ports_of(FindingKind::narrow_link, narrow.map, given), ends);
      }
    }
  }
}

TEST(CablingCampaign, EachSwapOfTwoHostCablesIsNamedAgainstThePlan) {
  for (const FatTreeShape& shape : shapes) {
    const CabledFabric plan(shape);
    for (std::size_t one = 0; one < plan.map.nics.size(); one += 2) {
      for (std::size_t other = 0; other < one; ++other) {
        FabricMap found = plan.map;
        CabledFabric::swap_cables(found.nics[one], found.nics[other]);
        EXPECT_EQ(ports_of(FindingKind::swapped_cables, found, plan.map),
                  (Ports{found.nics[one].switch_name + "/" + found.nics[one].switch_port,
                         found.nics[other].switch_name + "/" + found.nics[other].switch_port}));
      }
    }
  }
}

TEST(CablingCampaign, EachSwapBetweenLeavesOfARailOptimisedFabricIsNamedWithoutAPlan) {
  const CabledFabric healthy({.leaves = 2, .hosts_per_leaf = 4, .rails = 4});
  for (std::size_t one = 0; one < healthy.map.nics.size(); one += 5) {
    for (std::size_t other = 0; other < healthy.map.nics.size(); other += 3) {
      FabricMap found = healthy.map;
      if (found.nics[one].switch_name == found.nics[other].switch_name) continue;
      CabledFabric::swap_cables(found.nics[one], found.nics[other]);
      EXPECT_EQ(ports_of(FindingKind::swapped_cables, found, {}),
                (Ports{found.nics[one].switch_name + "/" + found.nics[one].switch_port,
                       found.nics[other].switch_name + "/" + found.nics[other].switch_port}));
    }
  }
}

}  // namespace
}  // namespace fabricmark::cabling_campaign_test
