// Spreadsheets and graphs of cables, read without a run.

#include "fabric/topology/map_writers.hpp"
#include "topology_support.hpp"

namespace fabricmark::cabling_plans_test {
namespace {

using testing::Contains;
using testing::IsEmpty;
using testing::UnorderedElementsAre;
using testing::UnorderedElementsAreArray;

const std::string cables = "from,port,to,to_port\n";

Strings nics_of(const std::string& text) { return nic_lines(topology_in(text).map); }
Strings trunks_of(const std::string& text) { return trunk_lines(topology_in(text).map); }
std::string refusal(const std::string& text) {
  return complaint([&] { topology_in(text); });
}

TEST(CableTable, ReadsTheHeadingsOfOtherTools) {
  for (const char* text :
       {"#Fields:StartDevice,StartPort,EndDevice,EndPort\nb,Port 21,a mlx5_0,Port 1",
        ("#StartDevice,StartPort,EndDevice,EndPort,State\nb,Port 21,a,mlx5_0,Active\nb,Port "
         "9,,,Disabled"),
        ("side_a_device,side_a_type,side_a_name,side_b_device,side_b_type,side_b_name\n"
         "a,dcim.interface,mlx5_0,b,dcim.interface,21\na,dcim.powerport,1,c,dcim.poweroutlet,4"),
        ("ID,Device A,Termination A,Device B,Termination "
         "B,Type\n7,a,mlx5_0,b,21,MMF\n8,b,1,c,2,Power"),
        "Side A,Termination A,Side B,Termination B\na,mlx5_0,b,21",
        "A-Rack,A-Node Name,A-Type,A-Port,Z-Node Name,Z-Type,Z-Port\nr,a,Host,mlx5_0,b,Switch,21",
        "Rack,U,Name,HCA/Port,Rack,U,Name,Port\nr1,4,a,mlx5_0,r2,9,b,21",
        "Device,Port,Device,Port\na,mlx5_0,b,021", "From,Port,To,Port\na,mlx5_0,b,21"})
    EXPECT_THAT(nics_of(text), ElementsAre("a:mlx5_0 b:21")) << text;
  EXPECT_THAT(trunks_of("A-Node,A-Port,Z-Node,Z-Port\nswitch1,Port 1,switch2,Port 2"),
              ElementsAre("switch1:1 switch2:2"));
}

TEST(CableTable, MayHaveLineBreaksInCellsAndPointsInNumbers) {
  const std::string text = "from,port,\"a\nremark\",to,to_port\na,ib0,\"5\"\",\n\n# x\",b,21.0\n";
  EXPECT_THAT(nics_of(text), ElementsAre("a:ib0 b:21"));
  EXPECT_THAT(refusal(text + "c,ib0,,b,21"), HasSubstr("t:6: b:21 is cabled"));
}

TEST(CableTable, IsNotTakenForNicsForTheTypesInItsRows) {
  const std::string rows = "a,ib0,b,1,host,switch\nb,2,c,1,switch,switch\n";
  EXPECT_THAT(refusal("from,prot,to,to_port,from_type,to_type\n" + rows),
              HasSubstr("t:1: a list of cables needs"));
  EXPECT_THAT(refusal(rows), HasSubstr("t:1: cannot tell the columns"));
}

TEST(CableTable, TakesTheRateAndIdsOfACable) {
  const auto nic = [](const std::string& titles, const std::string& cells) {
    return topology_in("from,port,to,to_port," + titles + "\nn1 mlx4_0,2,leaf,1," + cells)
        .map.nics.at(0);
  };
  EXPECT_EQ(nic("width", "1").device, "mlx4_0:2");
  EXPECT_EQ(nic("width", "1").lanes, 1);
  EXPECT_EQ(nic("Width,Speed", "4X,hdr").gbps, 200);
  for (const char* speed :
       {"200000", "\"200,000\"", "200G", "200 Gb/s", "200GbE", "4x HDR", "NDR200", "1xXDR"})
    EXPECT_EQ(nic("Speed", speed).gbps, 200) << speed;
  EXPECT_EQ(nic("Source GUID", "0002:C903:0001:0A0B").id, "0x0002c90300010a0b");
  EXPECT_EQ(nic("from_mac", "0200.5E00.530A").id, "02:00:5e:00:53:0a");
  EXPECT_THAT(topology_in("from,port,to,to_port,speed\na,eth0,b,swp1,fast").notes,
              Contains(HasSubstr("t:2: \"fast\" is no speed")));
}

TEST(CableTable, PassesOverRemarksAndTellsNamesakesApartByLocation) {
  const auto plan = topology_in(
      ",rack #,#Fields:StartDevice,StartPort,EndDevice,EndPort,EndDeviceLocation,,\n"
      ",Rack #1,a,Port 21,top,Blade 1_Port 1/1,east,,racks\n"
      ",Rack #1,a,Port 22,top,Blade 1_Port 1/2,east,,\n,,,,,,,,40 m\n"
      ",Rack #1,a,Port 23,top,Blade 1_Port 1/1,west,,\n"
      ",Rack #1,a,Port 24,top,Blade 1_Port 1/2,west,,\n");
  EXPECT_THAT(plan.map.nics, IsEmpty());
  EXPECT_THAT(trunk_lines(plan.map),
              ElementsAre("a:21 top (east):Blade 1_Port 1/1", "a:22 top (east):Blade 1_Port 1/2",
                          "a:23 top (west):Blade 1_Port 1/1", "a:24 top (west):Blade 1_Port 1/2"));
  EXPECT_THAT(plan.notes, Contains(AllOf(HasSubstr("several locations"), HasSubstr(": top"))));
}

TEST(CableTable, TakesNoPlaceholderForAHost) {
  const auto read = topology_in(
      cables + "n1,ib0,leaf,1\nleaf,2,N/A,N/A\nleaf,3,N/A,N/A\n-,-,leaf,4\nleaf,5,Spare,");
  EXPECT_THAT(nic_lines(read.map), ElementsAre("n1:ib0 leaf:1"));
  EXPECT_THAT(read.notes, Contains(HasSubstr("t:3: left out 4 rows")));
}

TEST(CableTable, DoubtsALastRowThatMayBeCutInItsPort) {
  EXPECT_THAT(
      topology_in(
          "from,port,to,to_port,label\nn1,ib0,l,11,a\nn2,ib0,l,12,b\nn3,ib0,l,13,c\nn4,ib0,l,1")
          .notes,
      Contains(HasSubstr("t:5: this last row")));
}

TEST(CableTable, RefusesAContradictionOrACutRowByItsLine) {
  EXPECT_THAT(
      refusal(cables + "leaf,Port 21,spine,1\nleaf,21,spine,2"),
      AllOf(HasSubstr("t:3: leaf:21 is cabled to spine:1 and to spine:2"), HasSubstr("t:2")));
  EXPECT_THAT(refusal(cables + "n1,eth0,leaf,Eth1/1\nn1,eth1,leaf,Ethernet1/1"),
              HasSubstr("t:3: "));
  EXPECT_THAT(refusal("from,port,to,to_port,width\nleaf,1,spine,1,4\nspine,1,leaf,1,1"),
              HasSubstr("t:3: spine:1 has the widths 4 and 1"));
  EXPECT_THAT(refusal("from,port,to,to_port,from_guid\nn1,ib0,leaf,1,0x11\nn2,ib0,leaf,2,0x11"),
              HasSubstr("t:3: the port 0x0000000000000011 has two cables"));
  EXPECT_THAT(refusal("from,port,to,to_port,from_type\na,1,b,1,host\na,2,b,2,switch"),
              HasSubstr("t:3: a is both a host and a switch"));
  EXPECT_THAT(refusal(cables + "n1,ib0,leaf,1\nn2,ib0,leaf,2\nn3,ib0,leaf,3\nn4,ib0,le"),
              HasSubstr("t:5: this last row"));
  EXPECT_THAT(refusal("n1,ib0,a\nn1,ib0,b"), HasSubstr("t:2: n1:ib0 is on a and on b"));
}

/// Six hosts on two rails, whose leaves are joined by one spine with four cables.
std::string two_rails(const std::string& host, const std::string& nic, const std::string& leaf,
                      const std::string& spine, const std::string& port) {
  std::string text = cables;
  const auto number = [](int value) { return std::to_string(value); };
  for (int rail = 1; rail <= 2; ++rail) {
    for (int at = 1; at <= 6; ++at)
      text +=
          join({host + number(at), nic + number(rail), leaf + number(rail), port + number(at)}) +
          "\n";
    for (int up = 0; up < 2; ++up)
      text +=
          join({leaf + number(rail), port + number(7 + up), spine, port + number(2 * rail + up)}) +
          "\n";
  }
  return text;
}

TEST(EndKinds, FollowFromPortsOrNamesOrTheShape) {
  for (const auto& text :
       {two_rails("x", "ens1f", "y", "z", "p"), two_rails("x", "ens1f", "y", "z", "eth"),
        two_rails("x", "", "y", "z", "swp"), two_rails("gpu", "", "y", "z", ""),
        two_rails("x", "", "leaf", "spine", ""), two_rails("node", "eth", "y", "z", "eth"),
        two_rails("x", "", "y", "z", "")}) {
    const auto plan = topology_in(text);
    EXPECT_EQ(plan.map.nics.size(), 12) << text;
    EXPECT_EQ(trunk_lines(plan.map).size(), 4) << text;
    EXPECT_THAT(plan.notes, ElementsAre(AllOf(HasSubstr("taken for hosts"), HasSubstr("[1-6]"))));
  }
}

TEST(EndKinds, AreAsStatedWhateverTheNames) {
  const auto plan =
      topology_in("from,port,to,to_port,from_type,to_type\nleaf,swp1,gpu,eth0,host,switch");
  EXPECT_THAT(nic_lines(plan.map), ElementsAre("leaf:swp1 gpu:eth0"));
  EXPECT_THAT(plan.notes, IsEmpty());
}

TEST(GraphvizPlan, ReadsTheWholeGrammar) {
  const std::string text = R"(/* graph { */ strict DiGraph "a plan" {
# 1 "preprocessed"
  graph [hostidtype="hostname"]; rankdir = LR  // "x":"1" -- "y":"1"
  subgraph cluster_hosts { node [function=host]; a; "b" + "2" [label=<<b>--</b>>] }
  edge [speed="100G"]
  a:1 -> <le"af>:"swp\
1":ne [left_mac="02:00:5E:00:53:01", color=red; weight=2][speed=400]
  b2 -- "le\"af":s [tailport=7 headlabel="swp2"]
  "le\"af":swp9 -- spine-1:swp1; {leaf8 leaf9} -- spine-1 -- core
})";
  const FabricMap map = topology_in(text).map;
  EXPECT_THAT(nic_lines(map), ElementsAre("a:1 le\"af:swp1", "b2:7 le\"af:swp2"));
  EXPECT_THAT(trunk_lines(map), UnorderedElementsAre("le\"af:swp9 spine-1:swp1", "leaf8: spine-1:",
                                                     "leaf9: spine-1:", "core: spine-1:"));
  EXPECT_EQ(map.nics.at(0).id, "02:00:5e:00:53:01");
  EXPECT_EQ(map.nics.at(0).gbps, 400);
  EXPECT_EQ(map.nics.at(1).gbps, 100);
  EXPECT_THAT(nics_of(R"(graph { "a:eth0" -- "b:swp1" })"), ElementsAre("a:eth0 b:swp1"));
}

TEST(GraphvizPlan, LeavesOutTheManagementNetwork) {
  const std::string fabric = R"(graph G {
    "n1":"eth1" -- "l1":"swp1"; "l1":"swp51" -- "s1":"swp1"; "n1":"eth2" -- "n2":"eth2"
    "l1":"eth0" -- "m":"swp1"; "s1":"eth0" -- "m":"swp2"; "n1":"eth0" -- "m":"swp3"
  )";
  for (const char* rest : {"}", R"(m [function="oob-switch"]; m:swp9 -- s1:swp9 })"}) {
    const auto plan = topology_in(fabric + rest);
    EXPECT_THAT(nic_lines(plan.map), ElementsAre("n1:eth1 l1:swp1"));
    EXPECT_THAT(trunk_lines(plan.map), ElementsAre("l1:swp51 s1:swp1"));
    EXPECT_THAT(plan.notes, AllOf(Contains(HasSubstr("for management")),
                                  Contains(HasSubstr("1 cable between hosts"))));
  }
  EXPECT_EQ(switch_port_of(fabric + "}", {"n1", "eth0"}), "m/swp3");
  EXPECT_THAT(nics_of("graph {n1:eth1 -- l1:swp1; l1:swp9 -- s1:swp1; s1:eth0 -- l1:swp2}"),
              ElementsAre("n1:eth1 l1:swp1"));
}

TEST(GraphvizPlan, NamesTheLineOfAMistake) {
  EXPECT_THAT(refusal("graph {\na:1 -- b:1\n"), HasSubstr("t:2: the graph ends before"));
  EXPECT_THAT(refusal("graph {\na:1 -- \"b:1\n}"), HasSubstr("t:2: this quote is never closed"));
  EXPECT_THAT(refusal("graph {\n\na:1 -- ;\n}"), HasSubstr("t:3: has \";\" where a name belongs"));
  EXPECT_THAT(refusal("graph {\na:swp1 -- b:swp1\na:swp1 -- c:swp1 }"),
              HasSubstr("t:3: a:swp1 is cabled"));
  EXPECT_THAT(refusal("graph " + std::string(99, '{')), HasSubstr("nest more than"));
}

/// All that a map's rows hold, but for their order.
Strings contents_of(const FabricMap& map) {
  Strings lines;
  const auto add = [&]<class Record>(const std::vector<Record>& records) {
    for (const Record& record : records) {
      std::string& line = lines.emplace_back(Record::table);
      std::apply(
          [&](const auto&... column) {
            ((line += " " + testing::PrintToString(record.*column.member)), ...);
          },
          Record::columns());
    }
  };
  add(map.switches);
  add(map.nics);
  add(map.cables);
  return lines;
}

FabricMap map_with_names(const Strings& names) {
  FabricMap map{
      {{"leaf", "0x00000000000000a1", "MF0;leaf:MQM8700/U1", 0, 7, 40, {}, Routing::adaptive},
       {"LEAF", "0x00000000000000a2"},
       {"gpu1", "02:00:5e:00:53:ff"},
       {"alone"}},
      {{"gpu1", "mlx4_0:2", "leaf", "1", "0x00000000000000b1", "gpu1 mlx4_0", "192.0.2.1", 2, 9, 1,
        "SDR", 2.5, 4, "HDR"},
       {"", "", "leaf", "2", "0x00000000000000b2", "MT4123 ConnectX6"},
       {"", "", "leaf", "3", "", "MT4123 ConnectX6"},
       {"", "eth0", "gpu1", "n", "02:00:5e:00:53:01"},
       {"twin", "HCA-1", "leaf", "4", "0x00000000000000b3"},
       {"twin", "HCA-1", "LEAF", "4", "0x00000000000000b4"},
       {"spine", "swp1", "gpu1", "Ethernet1"},
       {"spine", "swp2", "gpu1", "Ethernet1"},
       {"whole", "", "leaf"}}};
  const auto add_cable = [&](CableRecord cable) {
    map.cables.push_back(cable);
    std::swap(cable.from, cable.to);
    std::swap(cable.port, cable.to_port);
    std::swap(cable.address, cable.to_address);
    map.cables.push_back(cable);
  };
  add_cable({"leaf", "31", "192.0.2.3", "LEAF", "31", "2001:db8::1", 4, "NDR", 400});
  for (const char* address : {"192.0.2.5", "192.0.2.7"})
    add_cable({.from = "leaf",
               .port = "",
               .address = "",
               .to = "gpu1",
               .to_port = "",
               .to_address = address,
               .traced = true});
  for (const auto& name : names) {
    map.switches.push_back({name, "", name});
    add_cable({name, name, "", "gpu1", name, ""});
    map.nics.push_back({name + "h", name, name, ""});
  }
  return map;
}

TEST(MapWriters, GiveFilesThatReadAgainToTheSameMap) {
  const FabricMap map = map_with_names(
      {"=1+1", "'=2",    "-x",     "@y",    "it's",    "a,b;c|d",      "say \"no\"", "#1",
       "x #y", "back\\", "a\\\"b", "[open", "graph {", "node",         "a -- b",     "<b>",
       "lldp", "$ ls",   "sep=;",  "```",   "/* c",    "SwitchName=s", "from",       "größe"});
  for (const auto& text : {map_as_csv(map), map_as_dot(map)}) {
    const auto again = topology_in(text);
    EXPECT_THAT(contents_of(again.map), UnorderedElementsAreArray(contents_of(map))) << text;
    EXPECT_THAT(again.notes, IsEmpty());
  }
}

TEST(MapWriters, KeepNamesAsText) {
  const FabricMap map = map_with_names({"=cmd()", "two\nlines\x1b[2J"});
  const auto csv = map_as_csv(map);
  EXPECT_THAT(csv, AllOf(HasSubstr("\"'=cmd()\""), Not(HasSubstr("\"=")), Not(HasSubstr(",="))));
  for (const auto& text : {csv, map_as_dot(map)})
    EXPECT_EQ(topology_in(text).map.switches.size(), map.switches.size());
}

}  // namespace
}  // namespace fabricmark::cabling_plans_test
