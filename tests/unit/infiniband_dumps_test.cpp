#include <fmt/core.h>

#include "base/containers.hpp"
#include "fabric/infiniband/dump_files.hpp"
#include "fabric/infiniband/subnet_map.hpp"
#include "support.hpp"
#include "text/text_file.hpp"

namespace fabricmark::infiniband_dumps_test {
namespace {

using testing::IsEmpty;
using testing::StartsWith;

// One subnet, as each tool prints it. Both ports of gpu01's adapter are cabled, one to each leaf.
// The second trunk is narrow, and leaf1 has an aggregation node and a free port.
const std::string blocks = R"dump(#
# Topology file: generated on Fri Jan  1 02:06:27 2027
#
# Initiated from node 00000000000000a0 port 00000000000000a1

vendid=0x2c9
devid=0xd2f0
sysimgguid=0x20
switchguid=0x20(20)
Switch	3 "S-0000000000000020"		# "Rack #2" base port 0 lid 2 lmc 0
[1]	"H-00000000000000a0"[2](a2) 		# "gpu01 mlx5_0" lid 4 4xEDR
[2]	"S-0000000000000010"[2]		# "MF0;leaf1:MQM8700/U1" lid 1 4xHDR
[3]	"S-0000000000000010"[3]		# "MF0;leaf1:MQM8700/U1" lid 1 1xHDR

vendid=0x2c9
switchguid=0x10(10)
Switch	5 "S-0000000000000010"		# "MF0;leaf1:MQM8700/U1" enhanced port 0 lid 1 lmc 0
[1]	"H-00000000000000a0"[1](a1) 		# "gpu01 mlx5_0" lid 3 4xHDR
[2]	"S-0000000000000020"[2]		# "Rack #2" lid 2 4xHDR
[3]	"S-0000000000000020"[3]		# "Rack #2" lid 2 1xHDR
[5]	"H-0000000000000018"[1](18) 		# "Mellanox Technologies Aggregation Node" lid 5 4xHDR

caguid=0x18
Ca	1 "H-0000000000000018"		# "Mellanox Technologies Aggregation Node"
[1](18) 	"S-0000000000000010"[5]		# lid 5 lmc 0 "MF0;leaf1:MQM8700/U1" lid 1 4xHDR

caguid=0xa0
Ca	2 "H-00000000000000a0"		# "gpu01 mlx5_0"
[1](a1) 	"S-0000000000000010"[1]		# lid 3 lmc 0 "MF0;leaf1:MQM8700/U1" lid 1 4xHDR
[2](a2) 	"S-0000000000000020"[1]		# lid 4 lmc 0 "Rack #2" lid 2 4xEDR
)dump";

const std::string port_list = R"dump(
SW     2  3 0x0000000000000020 1x HDR - SW     1  3 0x0000000000000010 ( 'Rack #2' - 'MF0;leaf1:MQM8700/U1' )
SW     2  2 0x0000000000000020 4x HDR - SW     1  2 0x0000000000000010 ( 'Rack #2' - 'MF0;leaf1:MQM8700/U1' )
SW     2  1 0x0000000000000020 4x EDR - CA     4  2 0x00000000000000a2 ( 'Rack #2' - 'gpu01 mlx5_0' )
CA     5  1 0x0000000000000018 4x HDR - SW     1  5 0x0000000000000010 ( 'Mellanox Technologies Aggregation Node' - 'MF0;leaf1:MQM8700/U1' )
SW     1  5 0x0000000000000010 4x HDR - CA     5  1 0x0000000000000018 ( 'MF0;leaf1:MQM8700/U1' - 'Mellanox Technologies Aggregation Node' )
SW     1  4 0x0000000000000010 4x SDR                                    'MF0;leaf1:MQM8700/U1'
SW     1  3 0x0000000000000010 1x HDR - SW     2  3 0x0000000000000020 ( 'MF0;leaf1:MQM8700/U1' - 'Rack #2' )
SW     1  2 0x0000000000000010 4x HDR - SW     2  2 0x0000000000000020 ( 'MF0;leaf1:MQM8700/U1' - 'Rack #2' )
SW     1  1 0x0000000000000010 4x HDR - CA     3  1 0x00000000000000a1 ( 'MF0;leaf1:MQM8700/U1' - 'gpu01 mlx5_0' )
CA     4  2 0x00000000000000a2 4x EDR - SW     2  1 0x0000000000000020 ( 'gpu01 mlx5_0' - 'Rack #2' )
CA     3  1 0x00000000000000a1 4x HDR - SW     1  1 0x0000000000000010 ( 'gpu01 mlx5_0' - 'MF0;leaf1:MQM8700/U1' )
)dump";

const std::string second_switch_block = R"dump(Switch: 0x0000000000000020 Rack #2:
           2    1[  ] ==( 4X      25.78125 Gbps Active/  LinkUp)==>       4    2[  ] "gpu01 mlx5_0" ( Could be 53.125 Gbps)
           2    2[  ] ==( 4X        53.125 Gbps Active/  LinkUp)==>       1    2[14] "MF0;leaf1:MQM8700/U1" ( )
           2    3[  ] ==( 1X        53.125 Gbps Active/  LinkUp)==>       1    3[  ] "MF0;leaf1:MQM8700/U1" (Could be 4X )
)dump";
const std::string switch_blocks =
    second_switch_block + R"dump(Switch: 0x0000000000000010 MF0;leaf1:MQM8700/U1:
           1    1[  ] ==( 4X        53.125 Gbps Active/  LinkUp) (HOQ:16 VL_Stall:7)==>       3    1[  ] "gpu01 mlx5_0" ( )
           1    2[14] ==( 4X        53.125 Gbps Active/  LinkUp)==>       2    2[  ] "Rack #2" ( )
           1    3[  ] ==( 1X        53.125 Gbps Active/  LinkUp)==>       2    3[  ] "Rack #2" (Could be 4X )
           1    4[  ] ==(                Down/ Polling)==>             [  ] "" ( )
           1    5[  ] ==( 4X        53.125 Gbps Active/  LinkUp)==>       5    1[  ] "Mellanox Technologies Aggregation Node" ( )
)dump";
const std::string adapter_blocks = R"dump(CA: Mellanox Technologies Aggregation Node:
      0x0000000000000018      5    1[  ] ==( 4X        53.125 Gbps Active/  LinkUp)==>       1    5[  ] "MF0;leaf1:MQM8700/U1" ( )
CA: gpu01 mlx5_0:
      0x00000000000000a1      3    1[  ] ==( 4X        53.125 Gbps Active/  LinkUp)==>       1    1[  ] "MF0;leaf1:MQM8700/U1" ( )
      0x00000000000000a2      4    2[  ] ==( 4X      25.78125 Gbps Active/  LinkUp)==>       2    1[  ] "Rack #2" ( Could be 53.125 Gbps)
)dump";
const std::string link_blocks = switch_blocks + adapter_blocks;

const std::string link_lines = R"dump(
0x0000000000000020 "       Rack #2"   2  1[  ] ==( 4X 25.78125 Gbps Active/  LinkUp)==>  0x00000000000000a2   4  2[  ] "gpu01 mlx5_0" ( )
0x0000000000000020 "       Rack #2"   2  2[  ] ==( 4X 53.125 Gbps Active/  LinkUp)==>  0x0000000000000010   1  2[  ] "MF0;leaf1:MQM8700/U1" ( )
0x0000000000000020 "       Rack #2"   2  3[  ] ==( 1X 53.125 Gbps Active/  LinkUp)==>  0x0000000000000010   1  3[  ] "MF0;leaf1:MQM8700/U1" ( )
0x0000000000000018 "Mellanox Technologies Aggregation Node"   5  1[  ] ==( 4X 53.125 Gbps Active/  LinkUp)==>  0x0000000000000010   1  5[  ] "MF0;leaf1:MQM8700/U1" ( )
0x0000000000000010 "  MF0;leaf1:MQM8700/U1"   1  1[  ] ==( 4X 53.125 Gbps Active/  LinkUp)==>  0x00000000000000a1   3  1[  ] "gpu01 mlx5_0" ( )
0x0000000000000010 "  MF0;leaf1:MQM8700/U1"   1  2[  ] ==( 4X 53.125 Gbps Active/  LinkUp)==>  0x0000000000000020   2  2[  ] "Rack #2" ( )
0x0000000000000010 "  MF0;leaf1:MQM8700/U1"   1  3[  ] ==( 1X 53.125 Gbps Active/  LinkUp)==>  0x0000000000000020   2  3[  ] "Rack #2" ( )
0x0000000000000010 "  MF0;leaf1:MQM8700/U1"   1  4[  ] ==(          Down/ Polling)==>             [  ] "" ( )
0x0000000000000010 "  MF0;leaf1:MQM8700/U1"   1  5[  ] ==( 4X 53.125 Gbps Active/  LinkUp)==>  0x0000000000000018   5  1[  ] "Mellanox Technologies Aggregation Node" ( )
0x00000000000000a1 "  gpu01 mlx5_0"   3  1[  ] ==( 4X 53.125 Gbps Active/  LinkUp)==>  0x0000000000000010   1  1[  ] "MF0;leaf1:MQM8700/U1" ( )
0x00000000000000a2 "  gpu01 mlx5_0"   4  2[  ] ==( 4X 25.78125 Gbps Active/  LinkUp)==>  0x0000000000000020   2  1[  ] "Rack #2" ( )
)dump";

const std::string first_table =
    R"dump(Unicast lids [0x0-0x5] of switch Lid 1 guid 0x0000000000000010 (MF0;leaf1:MQM8700/U1):
  Lid  Out   Destination
       Port     Info
0x0001 000 : (Switch portguid 0x0000000000000010: 'MF0;leaf1:MQM8700/U1')
0x0002 002 : (Switch portguid 0x0000000000000020: 'Rack #2')
0x0003 001 : (Channel Adapter portguid 0x00000000000000a1: 'gpu01 mlx5_0')
0x0004 002 : (Channel Adapter portguid 0x00000000000000a2: 'gpu01 mlx5_0')
0x0005 005 : (Channel Adapter portguid 0x0000000000000018: 'Mellanox Technologies Aggregation Node')
5 valid lids dumped
)dump";
const std::string second_table =
    R"dump(Unicast lids [0x0-0x5] of switch DR path slid 0; dlid 0; 0,1,2 guid 0x0000000000000020 (Rack #2):
  Lid  Out   Destination
       Port     Info
0x0000 255
0x0001 003
0x0002 000
0x0003 003
0x0004 001
0x0005 003
6 lids dumped
)dump";

struct Reading {
  FabricMap map;
  Strings notes;
};

/// The files are called a, b and so on.
Reading read(const Strings& texts) {
  InfinibandDumps dumps;
  std::string path = "a";
  for (const auto& text : texts) {
    if (!dumps.add(path, plain_text(path, text))) throw InputError(path + ": is no dump");
    ++path[0];
  }
  FabricMap map = dumps.finish();
  return {std::move(map), dumps.notes()};
}

std::string refusal(const Strings& texts) {
  return complaint([&] { read(texts); });
}

Strings rows_of(const FabricMap& map) {
  Strings rows;
  for (const SwitchRecord& it : map.switches) {
    rows.push_back(fmt::format("{} {} subnet {} lid {} ports {}", it.name, it.id, *it.subnet,
                               it.lid.value_or(-1), it.ports.value_or(-1)));
  }
  for (const NicPortRecord& it : map.nics) {
    rows.push_back(fmt::format("{} {} {} lid {} on {}:{} {}x{} {}", it.host, it.device, it.id,
                               it.lid.value_or(-1), it.switch_name, it.switch_port,
                               it.lanes.value_or(-1), it.speed, it.gbps.value_or(-1)));
  }
  for (const CableRecord& it : map.cables) {
    rows.push_back(fmt::format("{}:{} to {}:{} {}x{}", it.from, it.port, it.to, it.to_port,
                               it.lanes.value_or(-1), it.speed));
  }
  return rows;
}

Strings tables_of(const Strings& texts) {
  const FabricMap map = read(texts).map;
  Strings rows;
  rows.reserve(map.forwarding.size());
  for (const auto& [name, port, lids] : map.forwarding)
    rows.push_back(fmt::format("{}:{} {}", name, port, lids));
  return rows;
}

const Strings the_subnet{"Rack #2 0x0000000000000020 subnet 0 lid 2 ports 3",
                         "leaf1 0x0000000000000010 subnet 0 lid 1 ports 5",
                         "gpu01 mlx5_0:2 0x00000000000000a2 lid 4 on Rack #2:1 4xEDR 100",
                         "gpu01 mlx5_0 0x00000000000000a1 lid 3 on leaf1:1 4xHDR 200",
                         "Rack #2:2 to leaf1:2 4xHDR",
                         "Rack #2:3 to leaf1:3 1xHDR",
                         "leaf1:2 to Rack #2:2 4xHDR",
                         "leaf1:3 to Rack #2:3 1xHDR"};
const Strings the_tables{"Rack #2:0 2", "Rack #2:1 4", "Rack #2:3 1,3,5", "leaf1:0 1",
                         "leaf1:1 3",   "leaf1:2 2,4", "leaf1:5 5"};
const Strings all_forms{blocks, port_list, link_blocks, link_lines};

/// Replaces the first place that has `from`.
std::string edited(std::string text, const std::string& from, const std::string& to) {
  return text.replace(text.find(from), from.size(), to);
}

TEST(InfinibandDumps, EveryFormGivesTheSameSubnet) {
  for (const auto& text : all_forms) {
    const auto [map, notes] = read({text});
    EXPECT_EQ(rows_of(map), the_subnet) << text;
    EXPECT_THAT(notes, ElementsAre("SHARP aggregation nodes, which are not counted as NICs: 1"));
  }
  EXPECT_EQ(rows_of(read(all_forms).map), the_subnet);
}

TEST(InfinibandDumps, ATerminalsLogGivesTheSameSubnet) {
  for (const auto& text : all_forms) {
    const auto log = "=~=~= PuTTY log =~=~=\n[root@head ~]# sudo ib\nibwarn: [13] timeout\n" +
                     replaced(text, "\t", "") + "[1]+  Done  sleep 1\n[12:00 root@head ~]# ";
    EXPECT_EQ(rows_of(read({replaced(log, "\n", "\r\n")}).map), the_subnet) << text;
  }
}

TEST(InfinibandDumps, GroupingAndFullInformationChangeNothing) {
  auto text = edited(blocks, "vendid", "Chassis 1 (guid 0x20)\n\n# Spine Nodes\nvendid");
  text = replaced(text, "(20)\n", "(20)\t# ISR9288 Spine 1 Chip 1\n");
  text = replaced(text, "[2]\t", "[2][ext 14]\t");
  text = replaced(text, "HDR\n", "HDR s=4 w=2 v=4\n");
  EXPECT_EQ(rows_of(read({text}).map), the_subnet);
}

TEST(InfinibandDumps, ANodeNameMapNamesNicsButMakesNoneOfAnAggregationNode) {
  auto text = replaced(blocks, "\"gpu01 mlx5_0\" lid", "\"login7\" lid");
  text = replaced(text, "\"Mellanox Technologies Aggregation Node\" lid", "\"leaf1-sharp\" lid");
  const auto nics = read({text}).map.nics;
  ASSERT_EQ(nics.size(), 2);
  EXPECT_EQ(nics[0].host, "login7");
  EXPECT_EQ(nics[1].host, "login7");
}

TEST(InfinibandDumps, ANicMayLackALid) {
  for (const auto& text :
       {replaced(blocks, "lid 3 ", "lid 65535 "), replaced(blocks, "lid 3 ", "lid 0 "),
        replaced(link_blocks, " 3    1[", " 65535    1[")}) {
    const auto [map, notes] = read({text});
    EXPECT_EQ(map.nics.at(1).lid, std::nullopt);
    EXPECT_EQ(map.nics.at(1).id, "0x00000000000000a1");
    EXPECT_THAT(notes.back(), StartsWith("NICs that have no LID, and so no known routes: 1"));
  }
}

TEST(InfinibandDumps, SpeedsHaveTheirNames) {
  const StringMap speeds{{"2.5 Gbps", "SDR"},     {"5.0 Gbps", "DDR"},
                         {"10.0 Gbps", "QDR"},    {"10.0 Gbps (FDR10)", "FDR10"},
                         {"14.0625 Gbps", "FDR"}, {"106.25 Gbps", "NDR"},
                         {"212.5 Gbps", "XDR"},   {"undefined (8)", ""}};
  for (const auto& [printed, name] : speeds)
    EXPECT_EQ(read({replaced(link_blocks, "25.78125 Gbps", printed)}).map.nics.at(0).speed, name);
  const auto unknown = read({replaced(blocks, "4xEDR", "4x???")}).map.nics.at(0);
  EXPECT_EQ(unknown.lanes, 4);
  EXPECT_EQ(unknown.gbps, std::nullopt);
}

TEST(InfinibandDumps, OfTwoRatesOfALinkTheLowerCounts) {
  const auto [map, notes] = read({edited(blocks, "lid 2 4xHDR", "lid 2 2xHDR")});
  EXPECT_EQ(map.cables.at(0).gbps, 100);
  EXPECT_EQ(map.cables.at(2).gbps, 100);
  EXPECT_THAT(notes.back(), HasSubstr("two rates, of which the lower counts: 1, first on port 2"));
}

TEST(InfinibandDumps, RoutersAndAdaptersWithoutASwitchAreOnlyCounted) {
  const auto router =
      replaced(edited(blocks, "Ca\t1", "Rt\t1"), "H-0000000000000018", "R-0000000000000018");
  const std::string back_to_back =
      "Ca\t1 \"H-b0\"\t\t# \"x mlx5_0\"\n[1](b1) \t\"H-c0\"[1] (c1) \t\t# lid 1 lmc 0 \"y mlx5_0\" "
      "lid 2 4xHDR\n"
      "Ca\t1 \"H-c0\"\t\t# \"y mlx5_0\"\n[1](c1) \t\"H-b0\"[1] (b1) \t\t# lid 2 lmc 0 \"x mlx5_0\" "
      "lid 1 4xHDR\n";
  const auto [map, notes] = read({router, back_to_back});
  EXPECT_EQ(rows_of(map), the_subnet);
  EXPECT_THAT(notes,
              ElementsAre("ports of InfiniBand routers, which are left out: 1",
                          "ports of adapters that are cabled to no switch, which are left out: 2"));
  EXPECT_THAT(refusal({back_to_back}), StartsWith("a: has no cable of an InfiniBand switch"));
}

TEST(InfinibandDumps, APeerThatDoesNotAnswerIsNoted) {
  const auto [map, notes] =
      read({edited(link_blocks, "Down/ Polling)==>             [  ] \"\" ( )",
                   "4X 53.125 Gbps Initialize/  LinkUp)==>      \"Port not available\"")});
  EXPECT_EQ(rows_of(map), the_subnet);
  EXPECT_EQ(notes.at(0), "ports that are up, but whose peer did not answer: 1, first at a:9");
}

TEST(InfinibandDumps, LinkInfoOfSwitchesAloneGivesNicsWithoutGuids) {
  const auto [map, notes] = read({switch_blocks});
  EXPECT_EQ(rows_of(map).at(3), "gpu01 mlx5_0  lid 3 on leaf1:1 4xHDR 200");
  EXPECT_EQ(map.cables.size(), 4);
  EXPECT_THAT(notes.at(0), HasSubstr("only for switches"));
  EXPECT_EQ(rows_of(read({switch_blocks, blocks}).map), the_subnet);
  EXPECT_THAT(refusal({second_switch_block}),
              StartsWith("a:3: the cable leads to port 2 of \"MF0;leaf1"));
  EXPECT_THAT(read({adapter_blocks + switch_blocks}).notes.at(0),
              StartsWith("a:15: ends with a switch"));
}

TEST(InfinibandDumps, LinkInfoWithoutLidsIsRefusedWhereItsCablesAreAlike) {
  const std::string line = "0 1[  ] ==( 4X 53.125 Gbps Initialize/ LinkUp)==> 0 1[  ] \"s\" ( )\n";
  EXPECT_THAT(refusal({"Switch: 0x1 s:\n" + line + "Switch: 0x2 s:\n" + line}),
              AllOf(StartsWith("a:4: "), HasSubstr("iblinkinfo --line")));
}

TEST(InfinibandDumps, TablesMayComeInAnyOrderOrBehindTheDump) {
  EXPECT_EQ(tables_of({blocks, first_table, second_table}), the_tables);
  EXPECT_EQ(tables_of({second_table, link_blocks, first_table, first_table}), the_tables);
  EXPECT_EQ(tables_of({port_list + first_table + second_table +
                       "Multicast mlids [0xc000-0xc3ff] of switch Lid 1 guid 0x10 (leaf1):\n"
                       "0xc000        x x\n1 valid mlids dumped\n"}),
            the_tables);
  EXPECT_EQ(read({blocks, first_table}).notes.back(),
            "switches whose forwarding table no file has: 1 of 2, such as Rack #2");
}

TEST(InfinibandDumps, ATableThatReachesItsLastLidNeedsNoCount) {
  const auto failed = edited(first_table, "5 valid lids dumped", "ibroute: iberror: failed");
  EXPECT_EQ(tables_of({blocks, failed + second_table}), the_tables);
}

TEST(InfinibandDumps, ATableFindsASwitchThatIsListedByItsPortsGuid) {
  const auto table = edited(first_table, "guid 0x0000000000000010", "guid 0x000000000000000f");
  EXPECT_EQ(tables_of({port_list, table, second_table}), the_tables);
}

TEST(InfinibandDumps, TheFurtherLidsOfAPortContradictNothing) {
  auto table =
      edited(first_table, "5 valid", "0x0006 005 : (path #2 out of 2: portguid 0x18)\n6 valid");
  EXPECT_EQ(tables_of({blocks, edited(table, "-0x5]", "-0x6]")}).back(), "leaf1:5 5-6");
}

TEST(InfinibandDumps, TheLastLidThatTheToolsLeaveOutIsNoBrokenRoute) {
  const auto table = edited(second_table, "-0x5]", "-0x40]");
  const auto [map, notes] = read({replaced(blocks, "lid 4 ", "lid 64 "), table});
  EXPECT_EQ(map.nics.at(0).lid, std::nullopt);
  EXPECT_THAT(notes,
              testing::Contains(StartsWith("the routes to port 1 of Rack #2 are not known")));
  EXPECT_EQ(read({replaced(blocks, "lid 4 ", "lid 65 "), edited(table, "0x40", "0x41")})
                .map.nics.at(0)
                .lid,
            65);
}

TEST(InfinibandDumps, LidsRepeatAcrossSubnets) {
  const auto other = [](const std::string& text) {
    return replaced(text, "0x00000000", "0x10000000");
  };
  const auto [map, notes] = read({blocks, other(port_list), other(second_table), second_table});
  Strings switches;
  for (const SwitchRecord& it : map.switches)
    switches.push_back(fmt::format("{} {}", it.name, *it.subnet));
  EXPECT_THAT(switches, ElementsAre("S-0000000000000010 0", "S-0000000000000020 0",
                                    "S-1000000000000010 1", "S-1000000000000020 1"));
  EXPECT_EQ(map.forwarding.size(), 6);
  EXPECT_THAT(notes, testing::Not(testing::Contains(HasSubstr("LID"))));
  EXPECT_THAT(read({replaced(blocks, "lid 4 ", "lid 3 ")}).notes.back(),
              StartsWith("NICs whose LID another port of their subnet has too: 2"));
}

TEST(InfinibandDumps, ADumpThatIsCutAnywhereIsRefusedWithALine) {
  for (const auto& text : {blocks, port_list, link_lines, adapter_blocks + switch_blocks}) {
    for (auto size = text.find('\n', text.size() / 4); size + 1 < text.size(); size += 5)
      EXPECT_THAT(refusal({text.substr(0, size)}),
                  testing::ContainsRegex("^a:[0-9]+: .*(cut short|ends here)"))
          << size;
  }
  EXPECT_THAT(
      refusal({blocks.substr(0, blocks.find("caguid=0xa0"))}),
      StartsWith("a:11: the cable leads to port 2 of \"gpu01 mlx5_0\" (0x00000000000000a2)"));
  EXPECT_THAT(refusal({blocks.substr(0, blocks.find("[1]"))}),
              StartsWith("a:10: \"Rack #2\" has no cable"));
  EXPECT_THAT(refusal({blocks.substr(0, blocks.find("Switch"))}),
              StartsWith("a:9: the output of ibnetdiscover ends here"));
  EXPECT_THAT(refusal({port_list.substr(0, port_list.find("SW     1  1 0x0000000000000010 4x"))}),
              StartsWith("a:9: the list ends before port 1"));
}

TEST(InfinibandDumps, ATableThatIsCutIsRefusedWithALine) {
  const auto refused = [](const std::string& table) { return refusal({blocks, table}); };
  EXPECT_THAT(refused(first_table.substr(0, first_table.find("0x0005 "))),
              StartsWith("b:7: the table that begins in line 1 is cut short"));
  EXPECT_THAT(refused(second_table.substr(0, second_table.find("3\n6 lids"))),
              StartsWith("b:9: this line is cut short"));
  EXPECT_THAT(refused(edited(second_table, "0x0003 003\n", "")),
              StartsWith("b:9: this line counts 6 LIDs, but the table has 5"));
  EXPECT_THAT(refused(edited(second_table, "0x0003", "0x0002")),
              StartsWith("b:7: LID 0x0002 is out of order"));
  EXPECT_THAT(refused(edited(first_table, "[0x0-", "[0x3-")),
              StartsWith("b:1: this table has only a range"));
  EXPECT_THAT(refusal({first_table}),
              AllOf(StartsWith("a:1: "), HasSubstr("output of ibnetdiscover")));
}

TEST(InfinibandDumps, ContradictionsAreRefusedWithALine) {
  EXPECT_THAT(refusal({edited(blocks, "10\"[2]", "10\"[3]")}),
              AllOf(StartsWith("a:12: "), HasSubstr("in line 20")));
  EXPECT_THAT(refusal({edited(blocks, "lid 4 4x", "lid 9 4x")}),
              AllOf(StartsWith("a:11: "), HasSubstr("in line 30")));
  EXPECT_THAT(refusal({edited(blocks, "Switch\t3", "Switch\t2")}),
              StartsWith("a:13: \"Rack #2\" has 2 ports, and no port 3"));
  EXPECT_THAT(refusal({blocks, replaced(port_list, "00a2", "00a3")}),
              StartsWith("b:4: port 1 of switch 0x0000000000000020 (Rack #2) has two cables; "));
  EXPECT_THAT(refusal({blocks, replaced(blocks, "lid 4 ", "lid 9 ")}),
              StartsWith("b:11: 0x00000000000000a2 has LID 4 and LID 9"));
  EXPECT_THAT(refusal({replaced(blocks, "lid 4 ", "lid 9 "), first_table}),
              StartsWith("b:7: 0x00000000000000a2 has LID 4 here, but LID 9"));
  EXPECT_THAT(
      refusal({blocks, second_table, edited(second_table, "0x0003 003", "0x0003 002")}),
      StartsWith("c:1: switch 0x0000000000000020 sends LID 3 out of port 3 and out of port 2"));
}

TEST(InfinibandDumps, OtherFormatsAreLeftAlone) {
  InfinibandDumps dumps;
  for (const char* text :
       {"", "SwitchName=s0 Nodes=gpu[01-04]\n", "Switch,Port,Host\nSW 1,2,Ca 3\n",
        "graph {\n\"SW\":\"1\" -- \"CA\":\"2\"\n}\n", "CA: x:\n[1]\n"})
    EXPECT_FALSE(dumps.add("a", text)) << text;
  EXPECT_TRUE(dumps.finish().is_empty());
  EXPECT_THAT(dumps.notes(), IsEmpty());
}

TEST(InfinibandDumps, AListOfNodesIsNotEnough) {
  const std::string list = "Switch\t : 0x0000000000000010 ports 5 \"leaf1\"\n";
  EXPECT_THAT(refusal({list}), StartsWith("a:1: this is a list of InfiniBand nodes"));
  EXPECT_THAT(read({list, blocks}).notes.at(0), StartsWith("a: passed over"));
}

Strings switch_names(const Strings& descriptions) {
  SubnetMapBuilder builder;
  std::uint64_t guid = 0x0002c90200abcd00;
  for (const auto& description : descriptions) builder.add_switch({++guid, description});
  const FabricMap map = builder.finish();
  StringMap by_id;
  for (const SwitchRecord& it : map.switches) by_id[it.id] = it.name;
  return values_of(by_id);
}

TEST(SubnetMap, SwitchesAreNamedAsTheirOperatorsCallThem) {
  EXPECT_THAT(switch_names({"MF0;leaf-7:MQM9700/U1", "MF0;core:MCS8500/L20/U1", "MF0;xdr:Q3400/U2",
                            "Quantum Mellanox Technologies", "", "Voltaire 4036 # rack3",
                            "QLogic 12800-180 GUID=0x00066a0000000001 L101"}),
              ElementsAre("leaf-7", "core/L20/U1", "xdr/U2", "S-0002c90200abcd04",
                          "S-0002c90200abcd05", "rack3", "QLogic 12800-180 L101"));
}

TEST(SubnetMap, NoTwoSwitchesShareAName) {
  EXPECT_THAT(switch_names({"leaf", "MF0;LEAF:MQM9700/U1", "spine"}),
              ElementsAre("leaf-abcd01", "LEAF-abcd02", "spine"));
  EXPECT_THAT(
      switch_names({"a", "a", "a-abcd01", "S-0002c90200abcd01"}),
      ElementsAre("S-0002c90200abcd01", "a-abcd02", "S-0002c90200abcd03", "S-0002c90200abcd04"));
}

TEST(SubnetMap, OnlyADescriptionThatNamesOneHostGivesAHost) {
  SubnetMapBuilder builder;
  int port = 0;
  for (const char* description :
       {"n1.example.org mlx5_3", "n2 HCA-1", "n3 ibp11s0f0", "n4",
        "MT4129 ConnectX7   Mellanox Technologies", "QLogic Infiniband HCA",
        "localhost.localdomain HCA-1", "ubuntu mlx5_0", "image mlx5_0", "image mlx5_0",
        "image mlx5_1", ""}) {
    ++port;
    builder.add_adapter({1, port}, {100U + port, 1, port, description}, {});
  }
  const FabricMap map = builder.finish();
  Strings names;
  for (const NicPortRecord& it : map.nics) names.push_back(it.host + "|" + it.device);
  EXPECT_EQ(names, (Strings{"n1.example.org|mlx5_3", "n2|HCA-1", "n3|ibp11s0f0", "n4|", "|", "|",
                            "|HCA-1", "|mlx5_0", "|mlx5_0", "|mlx5_0", "|mlx5_1", "|"}));
}

TEST(SubnetMap, ALoopedBackPortIsNoCable) {
  SubnetMapBuilder builder;
  builder.add_trunk({1, 7}, {1, 7}, {});
  EXPECT_THAT(builder.finish().cables, IsEmpty());
  EXPECT_THAT(builder.notes(), ElementsAre(HasSubstr("looped back")));
}

TEST(SubnetMap, AnAdaptersPortHasOneCable) {
  SubnetMapBuilder builder;
  builder.add_adapter({1, 1}, {9}, {});
  EXPECT_THAT(
      complaint([&] {
        builder.add_adapter({2, 1}, {9}, {});
      }),
      StartsWith("adapter 0x0000000000000009 is on port 1 of switch 0x0000000000000001 and on"));
}

}  // namespace
}  // namespace fabricmark::infiniband_dumps_test
