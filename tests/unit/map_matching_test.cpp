// A run's NICs in a map, and one map in another.

#include "fabric/topology/map_merge.hpp"
#include "topology_support.hpp"

namespace fabricmark::map_matching_test {
namespace {

using testing::IsEmpty;
using testing::UnorderedElementsAre;

std::string guid(int number) { return "0x00000000000000" + std::to_string(10 + number); }

RunNic adapter(const std::string& host, const std::string& device, int number) {
  return {host, device, "", "", guid(number)};
}

/// The switch port of each NIC, or "-".
std::string ports_of(std::vector<NicPortRecord> rows, const std::vector<RunNic>& nics) {
  FabricMap map{{{"s"}}, std::move(rows)};
  Strings ports;
  for (const auto& row : match_nics(map, nics))
    ports.push_back(row ? map.nics[*row].switch_port : "-");
  return join(ports, " ");
}

FabricMap map_in(const std::string& rows, const std::vector<RunNic>& nics = {}) {
  return topology_in("from,port,to,to_port\n" + rows, {nics}).map;
}

TEST(NicMatching, GoesByIdBeforeAnyName) {
  FabricMap map{{{"s"}},
                {{"n2", "mlx5_0", "s", "1", guid(1)},
                 {"", "", "s", "2", guid(2)},
                 {"", "", "s", "3", "02:00:5e:00:53:01"},
                 {"other", "HCA-1", "s", "4", guid(4)}}};
  const NicRows rows = match_nics(map, {adapter("n2", "mlx5_0", 2),
                                        adapter("n1", "mlx5_3", 1),
                                        {"n3", "eth0", "", "", "", "02:00:5E:00:53:01"},
                                        adapter("n1", "mlx5_3", 1)});
  EXPECT_THAT(rows, ElementsAre(1, 0, 2, 0));
  EXPECT_THAT(nic_lines(map),
              ElementsAre("n1:mlx5_3 s:1", "n2:mlx5_0 s:2", "n3:eth0 s:3", "other:HCA-1 s:4"));
  EXPECT_EQ(map.nics[0].rank, 1);
  EXPECT_EQ(map.nics[3].rank, std::nullopt);
}

TEST(NicMatching, DoesNotGuessWhichDeviceAnAdapterIs) {
  EXPECT_EQ(ports_of({{"n1", "HCA-1", "s", "1"}, {"n1", "HCA-2", "s", "2"}},
                     {{"n1", "mlx5_0"}, {"n1", "mlx5_1"}}),
            "- -");
  EXPECT_EQ(ports_of({{"n1", "", "s", "1", guid(1)}}, {{"n1", "ib0"}, {"n1", "ib1"}}), "- -");
  EXPECT_EQ(ports_of({{"n1", "", "s", "1", guid(1)}}, {{"n1", "ib0"}}), "1");
}

TEST(NicMatching, TakesANameAgainstAnIdOnlyForAReplacedCard) {
  const std::vector<NicPortRecord> rows{{"n1", "mlx5_0", "s", "1", guid(1)},
                                        {"n1", "mlx5_1", "s", "2", guid(2)},
                                        {"n1", "mlx5_2", "s", "3", guid(3)}};
  EXPECT_EQ(ports_of(rows, {adapter("n1", "mlx5_0", 1), adapter("n1", "mlx5_1", 9)}), "1 2");
  // The devices were numbered anew, the row is another host's, or all the hardware is other.
  EXPECT_EQ(ports_of(rows, {adapter("n1", "mlx5_0", 2), adapter("n1", "mlx5_2", 9)}), "2 -");
  EXPECT_EQ(ports_of(rows, {adapter("n7", "mlx5_0", 1), adapter("n1", "mlx5_1", 9)}), "1 -");
  EXPECT_EQ(ports_of(rows, {adapter("n1", "mlx5_0", 8), adapter("n1", "mlx5_1", 9)}), "- -");
}

TEST(NicMatching, IgnoresAMacAddressThatSeveralNicsHave) {
  const std::string mac = "02:00:5e:00:53:01";
  EXPECT_EQ(ports_of({{"n1", "eth0", "s", "1", mac}, {"n1", "eth1", "s", "2", "02:00:5e:00:53:02"}},
                     {{"n1", "eth1", "", "", "", mac}, {"n1", "eth0", "", "", "", mac}}),
            "2 1");
}

TEST(NicMatching, GivesEachNicOfAWholeHostARow) {
  const auto read = topology_in("n[1-2],*,a\nn1,ib2,b,7",
                                {{{"n1", "ib0"}, {"n1", "ib1"}, {"n1", "ib0"}, {"n1", "ib2"}}});
  EXPECT_THAT(nic_lines(read.map), ElementsAre("n1:ib0 a:", "n1:ib1 a:", "n2: a:", "n1:ib2 b:7"));
  EXPECT_THAT(read.rows, ElementsAre(0, 1, 0, 3));
}

TEST(SwitchMatching, GoesByIdAndByTheVariantsOfAName) {
  const FabricMap found{{{"a", guid(1)},
                         {"b", guid(2)},
                         {"MF0;Leaf-01:MQM8700/U1"},
                         {"spine2.example.org"},
                         {"rack1-11"},
                         {"tor.east"},
                         {"tor.west"}}};
  const FabricMap plan{
      {{"b", guid(1)}, {"S-0000000000000012"}, {"leaf1"}, {"SPINE_2"}, {"rack11-1"}, {"tor"}}};
  EXPECT_EQ(match_switches(found, plan), (StringMap{{"b", "a"},
                                                    {"S-0000000000000012", "b"},
                                                    {"leaf1", "MF0;Leaf-01:MQM8700/U1"},
                                                    {"SPINE_2", "spine2.example.org"}}));
}

TEST(SwitchMatching, GoesByMostOfWhatIsCabledToThem) {
  const FabricMap plan = map_in(
      "n1,ib0,leaf1,1\nn2,ib0,leaf1,2\nn3,ib0,leaf1,3\nn4,ib0,leaf2,1\nn5,ib0,leaf2,2\nn6,ib0,"
      "leaf2,3\n"
      "leaf1,21,spine1,1\nleaf2,21,spine1,2\nspine1,21,core1,17\n");
  const FabricMap found = map_in(
      "n1,ib0,b,1\nn2,ib0,b,2\nn4,ib0,b,3\nn3,ib0,a,1\nn5,ib0,a,2\nn6,ib0,a,3\n"
      "b,21,sw7,1\na,21,sw7,2\nsw7,21,sw8,17\n");
  EXPECT_EQ(match_switches(found, plan),
            (StringMap{{"leaf1", "b"}, {"leaf2", "a"}, {"spine1", "sw7"}, {"core1", "sw8"}}));
  EXPECT_THAT(match_switches(map_in("n1,ib0,a,1\nn4,ib0,a,2\nn2,ib0,b,1\nn5,ib0,b,2"), plan),
              IsEmpty());
  EXPECT_EQ(match_switches(found, topology_in("SwitchName=s0 Nodes=n[1-2]").map),
            (StringMap{{"s0", "b"}}));
}

const std::vector<RunNic> run{{"n1", "eth0"}, {"n2", "eth0"}, {"n3", "eth0"}, {"n4", "eth0"}};
const std::string planned =
    "n1,eth0,leaf1,1\nn2,eth0,leaf1,2\nn3,eth0,leaf1,3\nn4,eth0,leaf2,1\n"
    "leaf1,21,spine1,1\nleaf1,22,spine1,2\nleaf2,21,spine1,3\n";

TEST(CompletedMap, TakesFromThePlanOnlyWhatWasNotFound) {
  const FabricMap map = completed_by(map_in("n1,eth0,tor,2", run), map_in(planned, run));
  // The plan's port for n2 is taken, so nothing says where it is.
  EXPECT_THAT(nic_lines(map), ElementsAre("n1:eth0 tor:2", "n3:eth0 tor:3", "n4:eth0 leaf2:1"));
  EXPECT_EQ(map.nics.at(2).rank, 3);
  EXPECT_THAT(trunk_lines(map),
              UnorderedElementsAre("spine1:1 tor:21", "spine1:2 tor:22", "leaf2:21 spine1:3"));
  EXPECT_EQ(map.cables.size(), 6);
  EXPECT_EQ(completed_by({}, map).cables.size(), 6);
  EXPECT_EQ(completed_by(map, {}).cables.size(), 6);
}

TEST(CompletedMap, DoesNotRestoreWhatASubnetLacks) {
  FabricMap found =
      map_in("n1,eth0,leaf1,1\nn4,eth0,leaf2,1\nleaf1,21,spine1,1\nleaf2,21,spine1,3");
  for (SwitchRecord& each : found.switches) each.subnet = 0;
  const FabricMap map =
      completed_by(found, map_in(planned + "spine1,21,core1,1\ncore1,21,core2,21"));
  EXPECT_EQ(nic_lines(map), nic_lines(found));
  EXPECT_EQ(trunk_lines(map), trunk_lines(found));
  EXPECT_EQ(map.switches.size(), 3);
}

}  // namespace
}  // namespace fabricmark::map_matching_test
