// Routes from forwarding tables that are written by hand.

#include "fabric/fabric.hpp"
#include "fabric/reroutes.hpp"
#include "tests/unit/support.hpp"

namespace fabricmark::routes_test {
namespace {

/// Leaves A and B have two NICs each, on ports 1 and 2, and reach spines X and Y by ports 3 and 4.
/// Odd LIDs go by X.
FabricMap two_leaves() {
  FabricMap map;
  for (const char* name : {"A", "B", "X", "Y"})
    map.switches.push_back({.name = name, .id = name, .subnet = 0, .routing = Routing::by_table});
  for (int lid = 1; lid <= 4; ++lid) {
    map.nics.push_back({.switch_name = lid <= 2 ? "A" : "B",
                        .switch_port = lid % 2 == 1 ? "1" : "2",
                        .id = "guid" + std::to_string(lid),
                        .lid = lid});
  }
  for (const CableRecord& up : std::vector<CableRecord>{{"A", "3", "", "X", "1", ""},
                                                        {"A", "4", "", "Y", "1", ""},
                                                        {"B", "3", "", "X", "2", ""},
                                                        {"B", "4", "", "Y", "2", ""}})
    map.cables.insert(map.cables.end(), {up, {up.to, up.to_port, "", up.from, up.port, ""}});
  map.forwarding = {{"A", 1, "1"},   {"A", 2, "2"},   {"A", 3, "3"},   {"A", 4, "4"},
                    {"B", 1, "3"},   {"B", 2, "4"},   {"B", 3, "1"},   {"B", 4, "2"},
                    {"X", 1, "1-2"}, {"X", 2, "3-4"}, {"Y", 1, "1-2"}, {"Y", 2, "3-4"}};
  return map;
}

std::vector<Endpoint> endpoints_of(const FabricMap& map) {
  std::vector<Endpoint> endpoints;
  for (const NicPortRecord& nic : map.nics) {
    endpoints.push_back({.rank = static_cast<Rank>(endpoints.size()),
                         .host = nic.id,
                         .lid = nic.lid,
                         .switch_name = nic.switch_name,
                         .guid = nic.id});
  }
  return endpoints;
}

std::string route_in(const Fabric& fabric, Rank from, Rank to) {
  return fabric.describe(fabric.route({from, to}));
}

const TableReadings confirmed{.are_followed = true, .are_confirmed = true};

TEST(Routes, AllPairsOfEachSubnetThatHasTablesAreCounted) {
  FabricMap map = two_leaves();
  for (const int subnet : {1, 2}) {
    const std::string name = "S" + std::to_string(subnet);
    map.switches.push_back({.name = name, .subnet = subnet});
    for (const int lid : {1, 2})
      map.nics.push_back({.switch_name = name, .switch_port = std::to_string(lid), .lid = lid});
  }
  map.forwarding.insert(map.forwarding.end(), {{"S1", 1, "1"}, {"S1", 2, "2"}});
  map.nics.push_back({.switch_name = "A", .switch_port = "5", .lid = 65535});
  const RouteCount count = count_routes(map);
  EXPECT_EQ(count.routes, 4 * 3 + 2);
  EXPECT_EQ(count.resolved, count.routes);
}

TEST(Routes, AWalkSaysWhereAndWhyItEnds) {
  for (const auto& [entry, end, last] :
       {std::tuple(ForwardingRecord{"X", 1, "3"}, WalkEnd::loop, 0),
        {{"X", 255, "3"}, WalkEnd::no_entry, 2},
        {{"X", 9, "3"}, WalkEnd::dead_end, 2},
        {{"B", 2, "3"}, WalkEnd::dead_end, 1}}) {
    FabricMap map = two_leaves();
    map.forwarding.push_back(entry);
    const RouteCount count = count_routes(map);
    EXPECT_EQ(count.routes - count.resolved, entry.switch_name == "B" ? 3 : 2);
    const UnresolvedRoute& first = count.first_unresolved.at(0);
    EXPECT_EQ(std::tuple(first.from_switch, first.to_nic, first.end, first.last_switch),
              std::tuple(0, 2, end, last));
  }
  FabricMap map = two_leaves();
  std::erase_if(map.forwarding, [](const auto& row) { return row.switch_name == "Y"; });
  EXPECT_EQ(ForwardingTables(map).walk(0, 3).end, WalkEnd::no_table);
}

TEST(Routes, OnlyConfirmedTablesThatThePacketsFollowGiveARoute) {
  const FabricMap map = two_leaves();
  const auto endpoints = endpoints_of(map);
  const Fabric fabric(endpoints, map, {}, confirmed);
  EXPECT_EQ(route_in(fabric, 0, 3), "A > Y > B");
  EXPECT_EQ(route_in(fabric, 3, 0), "B > X > A");
  EXPECT_EQ(route_in(fabric, 0, 1), "A");
  EXPECT_EQ(route_in(Fabric(endpoints, map, {}, {.are_followed = true}), 0, 3), "A > ? > B");
  EXPECT_EQ(route_in(Fabric(endpoints, map, {}, {.are_confirmed = true}), 0, 3), "A > ? > B");
}

TEST(Routes, ANicThatIsNotTheMapsHasNoRouteToIt) {
  const FabricMap map = two_leaves();
  auto endpoints = endpoints_of(map);
  endpoints[2].lid = 4;
  endpoints[3].lid = 9;
  const Fabric fabric(endpoints, map, {}, confirmed);
  EXPECT_EQ(route_in(fabric, 0, 2), "A > ? > B");
  EXPECT_EQ(route_in(fabric, 0, 3), "A > ? > B");
  EXPECT_EQ(route_in(fabric, 2, 0), "B > X > A");
}

TEST(Routes, OneAdaptiveSwitchLeavesItsSubnetWithoutRoutes) {
  FabricMap map = two_leaves();
  map.switches[2].routing = Routing::adaptive;
  const auto endpoints = endpoints_of(map);
  EXPECT_EQ(Fabric(endpoints, map, {}, confirmed).route({0, 3}).tables, TableStanding::adaptive);
}

TEST(Routes, AnEntryThatChangedIsUnknownInThatCaseAndExactInTheNext) {
  const FabricMap map = two_leaves();
  const auto endpoints = endpoints_of(map);
  EXPECT_EQ(find_reroutes(map, {}, map, 7).size(), 1);
  FabricMap now = map;
  now.forwarding.push_back({"A", 3, "4"});
  TableReadings readings = confirmed;
  readings.reroutes = find_reroutes(map, {}, now, 7);
  EXPECT_EQ(find_reroutes(map, readings.reroutes, now, 9).size(), 1);
  readings.first_window = 7;
  const Fabric during(endpoints, map, {}, readings);
  EXPECT_EQ(route_in(during, 0, 3), "A > ? > B");
  EXPECT_EQ(route_in(during, 0, 2), "A > X > B");
  readings.first_window = 8;
  EXPECT_EQ(route_in(Fabric(endpoints, map, {}, readings), 0, 3), "A > X > B");
}

TEST(Routes, AfterAResumeTheSameEntryMayMeanAnotherRoute) {
  const FabricMap map = two_leaves();
  const auto endpoints = endpoints_of(map);
  FabricMap recabled = map;
  recabled.cables[2].to = "X";
  FabricMap renumbered = map;
  std::swap(renumbered.nics[3].id, renumbered.nics[1].id);
  FabricMap adaptive = map;
  adaptive.switches[3].routing = Routing::adaptive;
  for (const FabricMap& now : {recabled, renumbered, adaptive}) {
    TableReadings readings = confirmed;
    readings.reroutes = find_reroutes(map, {}, now, 0);
    const Fabric fabric(endpoints, map, {}, readings);
    EXPECT_EQ(route_in(fabric, 0, 3), "A > ? > B");
    EXPECT_EQ(route_in(fabric, 0, 2), "A > X > B");
  }
}

}  // namespace
}  // namespace fabricmark::routes_test
