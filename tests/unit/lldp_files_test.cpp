// The output of lldpctl, and several files as one topology.

#include <fmt/core.h>

#include "fabric/topology/map_writers.hpp"
#include "topology_support.hpp"

namespace fabricmark::lldp_files_test {
namespace {

using testing::Contains;

std::string chassis(const std::string& name, int number, const std::string& capability) {
  const auto body = fmt::format(
      R"({{"id": {{"type": "mac", "value": "02:00:5E:00:53:{:02}"}},
 "capability": [{{"type": "Wlan", "enabled": false}}, {{"type": "{}", "enabled": true}}]}})",
      number, capability);
  return "\"chassis\": " + (name.empty() ? body : "{\"" + name + "\": " + body + "}");
}

std::string neighbour(const std::string& interface, const std::string& far,
                      const std::string& port) {
  return fmt::format("{{\"{}\": {{\"via\": \"LLDP\",\n{},\n\"port\": {{{}}}}}}}", interface, far,
                     port);
}

std::string named(const std::string& port) {
  return R"("id": {"type": "ifname", "value": ")" + port + R"("}, "descr": "to-server")";
}

std::string on_leaf(const std::string& interface, int leaf, const std::string& port) {
  return neighbour(interface, chassis(fmt::format("l{}.lab", leaf), leaf, "Bridge"), named(port));
}

std::string dump(const Strings& neighbours) {
  const auto list = neighbours.size() == 1 ? neighbours[0] : "[" + join(neighbours) + "]";
  return "{\n\"lldp\": {\"interface\": " + list + "}\n}\n";
}

std::string own(const std::string& name) {
  return "{\"local-chassis\": {" + chassis(name, 99, "Router") + "}}\n";
}

TEST(LldpFiles, HaveOneNeighbourOrSeveralAndTheHostInTheirName) {
  const auto one = dump({on_leaf("ens1f0", 1, "swp1")});
  for (const char* path : {"d/n1.json", "lldpctl-n1.txt", "n1_lldp.json", "n1/lldp.json"}) {
    const auto read = topology_in("[root@x ~]# lldpctl -f json\n" + one, {}, path);
    EXPECT_THAT(nic_lines(read.map), ElementsAre("n1:ens1f0 l1.lab:swp1")) << path;
    EXPECT_EQ(read.map.switches.at(0).id, "02:00:5e:00:53:01");
    EXPECT_THAT(read.notes, Contains(HasSubstr("the file's name is taken for it: n1")));
  }
  const auto two =
      dump({on_leaf("a", 1, "x"), neighbour("b", chassis("", 2, "Router"), named("y"))});
  EXPECT_THAT(nic_lines(topology_in(two).map),
              ElementsAre("t:a l1.lab:x", "t:b 02:00:5e:00:53:02:y"));
}

TEST(LldpFiles, MayBeInTheRegularForm) {
  const std::string text =
      R"({"local-chassis": [{"chassis": [{"id": [{"type": "mac", "value": "02:00:5e:00:53:09"}],
      "name": [{"value": "n1"}]}]}]}
    {"lldp": [{"interface": [{"name": "eth0", "via": "LLDP",
      "chassis": [{"id": [{"type": "local", "value": "S/N 7"}], "name": [{"value": "l1"}]}],
      "port": [{"id": [{"type": "local", "value": "517"}], "descr": [{"value": "et-0/0/3"}]}]}]}]})";
  const FabricMap map = topology_in(text).map;
  EXPECT_THAT(nic_lines(map), ElementsAre("n1:eth0 l1:et-0/0/3"));
  EXPECT_EQ(map.switches.at(0).id, "S/N 7");
}

TEST(LldpFiles, MayHoldTheOutputOfSeveralHosts) {
  const auto first = dump({on_leaf("eth0", 1, "swp1")});
  const auto second = dump({on_leaf("eth0", 1, "swp2")});
  std::string of_pdsh = "pdsh@head: n3: ssh exited with exit code 255\n";
  for (std::size_t line = 0; line < split_lines(first).size(); ++line)
    of_pdsh += "n2: " + split_lines(second)[line] + "\nn1: " + split_lines(first)[line] + "\n";
  for (const auto& text :
       {of_pdsh, own("n1") + first + own("n2") + second, first + own("n1") + second + own("n2"),
        "----\nn1\n----\n" + first + "----\nn2\n----\n" + second,
        "==> n1.json <==\n" + first + "==> n2.json <==\n" + second,
        "n1 | CHANGED | rc=0 >>\n" + first + "n2 | CHANGED | rc=0 >>\n" + second,
        "{\"n1\": " + first + ", \"n2\": " + second + "}"}) {
    EXPECT_THAT(nic_lines(topology_in(text).map),
                ElementsAre("n1:eth0 l1.lab:swp1", "n2:eth0 l1.lab:swp2"))
        << text;
  }
  EXPECT_THAT(complaint([&] { topology_in(first + second); }),
              HasSubstr("t:2: nothing says which host"));
  of_pdsh.resize(of_pdsh.rfind("n1: "));
  EXPECT_THAT(complaint([&] { topology_in(of_pdsh); }),
              AllOf(HasSubstr("t:11:"), HasSubstr("cut short")));
}

TEST(LldpFiles, OfSwitchesGiveTrunksAndStations) {
  const std::string by_mac =
      R"("id": {"type": "mac", "value": "02:00:5e:00:53:a1"}, "descr": "eth2")";
  const auto read = parse_topology(
      {{"l1.json", dump({neighbour("swp1", chassis("n1.lab", 11, "Router"), by_mac),
                         neighbour("swp1", chassis("", 12, "Wlan"), named("firmware")),
                         neighbour("swp2", chassis("", 13, "Station"),
                                   R"("id": {"type": "mac", "value": "02:00:5e:00:53:a2"})"),
                         neighbour("swp3", chassis("vm1", 14, "Station"), named("eth0")),
                         neighbour("swp3", chassis("vm2", 15, "Station"), named("eth0")),
                         neighbour("swp9", chassis("s1", 21, "Router"), named("swp1")),
                         neighbour("eth0", chassis("m1", 22, "Bridge"), named("swp1"))})},
       {"s1.json", dump({on_leaf("swp1", 1, "swp9")})},
       {"n1.json", dump({on_leaf("eth2", 1, "swp1")})}});
  EXPECT_THAT(nic_lines(read.map), ElementsAre("n1.lab:eth2 l1.lab:swp1", ": l1.lab:swp2"));
  EXPECT_EQ(read.map.nics.at(0).id, "02:00:5e:00:53:a1");
  EXPECT_EQ(read.map.nics.at(1).id, "02:00:5e:00:53:a2");
  EXPECT_THAT(trunk_lines(read.map), ElementsAre("l1.lab:swp9 s1:swp1"));
  EXPECT_THAT(read.notes, Contains(HasSubstr("several neighbours: l1:swp3")));
}

TEST(LldpFiles, TellSwitchesOfOneNameApart) {
  const auto text = dump({neighbour("eth0", chassis("sonic", 1, "Bridge"), named("Ethernet0")),
                          neighbour("eth1", chassis("sonic", 2, "Bridge"), named("Ethernet0"))});
  EXPECT_THAT(nic_lines(topology_in(text).map),
              ElementsAre("t:eth0 sonic (02:00:5e:00:53:01):Ethernet0",
                          "t:eth1 sonic (02:00:5e:00:53:02):Ethernet0"));
  EXPECT_THAT(complaint([] { topology_in("{\"lldp\": {}}"); }), HasSubstr("has no neighbour"));
}

TEST(TopologyFiles, AreMergedOrRefusedAtTheLineThatContradicts) {
  const TopologyFile of_host{"n1.json", dump({on_leaf("eth0", 1, "swp1")})};
  const auto read = parse_topology(
      {{"conf", "SwitchName=l1.lab Nodes=n[1-2]\nSwitchName=s Switches=l1.lab\n"},
       of_host,
       {"csv", "from,port,to,to_port\nL1.lab,swp9,s,swp1\nn1,mlx5_0,l1.lab,swp1\n"}});
  EXPECT_THAT(nic_lines(read.map), ElementsAre("n1:eth0 l1.lab:swp1", "n2: l1.lab:"));
  EXPECT_THAT(trunk_lines(read.map), ElementsAre("l1.lab:swp9 s:swp1"));
  EXPECT_THAT(complaint([&] {
                parse_topology({of_host, {"csv", "from,port,to,to_port\nn2,eth0,l1.lab,swp1"}});
              }),
              AllOf(HasSubstr("csv:2: l1.lab:swp1 is cabled to n1:eth0 and to n2:eth0"),
                    HasSubstr("n1.json:2")));
}

TEST(TopologyFiles, JoinADumpOfInfinibandToOtherFormats) {
  const TopologyFile subnet{
      "ib",
      "Switch\t8 \"S-00000000000000a1\"\t# \"leaf\" base port 0 lid 1 lmc 0\n"
      "[1]\t\"H-00000000000000b0\"[1](b1) \t# \"MT4123 Mellanox Technologies\" lid 2 4xHDR\n\n"
      "Ca\t1 \"H-00000000000000b0\"\t# \"MT4123 Mellanox Technologies\"\n"
      "[1](b1) \t\"S-00000000000000a1\"[1]\t# lid 2 lmc 0 \"leaf\" lid 1 4xHDR\n"};
  const auto named_by_plan =
      parse_topology({{"csv", "from,port,to,to_port\nn1,mlx5_0,leaf,Port 1"}, subnet}).map;
  EXPECT_THAT(nic_lines(named_by_plan), ElementsAre("n1:mlx5_0 leaf:1"));
  EXPECT_EQ(named_by_plan.nics.at(0).lid, 2);
  EXPECT_THAT(
      nic_lines(parse_topology({subnet, {"conf", "SwitchName=S-00000000000000a1 Nodes=n1"}}).map),
      ElementsAre(": leaf:1"));
}

TEST(TopologyFiles, AreFoundBelowAFolder) {
  const TemporaryFolder folder;
  folder.write("rack1/n1.json", dump({on_leaf("eth0", 1, "swp1")}));
  folder.write("rack2/n2/lldp.json", dump({on_leaf("eth0", 2, "swp1")}));
  folder.write("README", "Taken on Monday at 9\n");
  folder.write(".git/index", std::string(4, '\0'));
  const auto read = read_topology_files({folder / ""});
  EXPECT_THAT(nic_lines(read.map), ElementsAre("n1:eth0 l1.lab:swp1", "n2:eth0 l2.lab:swp1"));
  EXPECT_THAT(read.notes, Contains(AllOf(HasSubstr("passed over 1 file"), HasSubstr("README"))));
}

TEST(LldpFiles, SayWhichSwitchesWereOnlyHeard) {
  const FabricMap map =
      topology_in(own("s1.lab") + dump({on_leaf("swp1", 1, "swp31"), on_leaf("swp2", 2, "swp31")}))
          .map;
  for (const FabricMap& its :
       {map, topology_in(map_as_csv(map)).map, topology_in(map_as_dot(map)).map}) {
    ASSERT_EQ(its.switches.size(), 3);
    for (const SwitchRecord& each : its.switches)
      EXPECT_EQ(each.is_heard_only, each.name != "s1.lab") << each.name;
  }
}

}  // namespace
}  // namespace fabricmark::lldp_files_test
