#include "fabric/topology/topology.hpp"

#include "patterns/flow_map.hpp"
#include "topology_support.hpp"

namespace fabricmark::topology_test {
namespace {

using testing::UnorderedElementsAre;

const RunNic our_nic{"GPU02.example.org", "mlx5_1", "ib1", "192.0.2.2"};

std::string cable_of(const std::string& text) { return switch_port_of(text, our_nic); }

Strings rows_of(const std::string& text, const std::vector<RunNic>& nics = {our_nic},
                const Strings& idle_hosts = {}) {
  const FabricMap map = topology_in(text, {nics, idle_hosts}).map;
  Strings rows;
  rows.reserve(map.cables.size());
  for (const CableRecord& it : map.cables)
    rows.push_back(join({it.from, it.port, it.address, it.to, it.to_port, it.to_address}, ","));
  return rows;
}

std::string refusal(const std::string& text) {
  return complaint([&] { cable_of(text); });
}

TEST(Topology, ReadsSlurmsFileAndCsvAsPeopleWriteThem) {
  EXPECT_EQ(cable_of("# leaves\nSwitchName=a Nodes=gpu01\nswitchname=b \\\n nodes=gpu[02-03,07] "
                     "LinkSpeed=400\nSwitchName=top Switches=a,b\n"),
            "b/");
  EXPECT_EQ(cable_of("SwitchName=b\u00a0Nodes=gpu[01-18]"), "b/");
  EXPECT_EQ(cable_of("BlockName=b1 Nodes=gpu[01-18]\nBlockSizes=18\n"), "b1/");
  for (const char* text :
       {"gpu02,mlx5_0,a,1\ngpu02,mlx5_1,b,7\n",
        "Cabling\r\n\r\nPort;Switch;Host name;NIC\r\n7;b;gpu02;mlx5_1\r\n;;;\r\n",
        "\"host\",\"device\",\"switch\",\"port\"\n\"gpu[01,02]\",\"ib1\",\"b\",\"7\"",
        "gpu[01,02]\t*\tb\t7\n", "gpu02  mlx5_1 b 7"})
    EXPECT_EQ(cable_of(text), "b/7") << text;
  EXPECT_EQ(cable_of("gpu02,mlx5_11,a,1"), "none");
}

TEST(Topology, RefusesWhatItCannotBeSureOf) {
  EXPECT_THAT(refusal("SwitchName=a Nodes=gpu02\nSwitchName=b Nodes=gpu0[1-2]"),
              AllOf(HasSubstr("t:2: gpu02 is on a and on b"), HasSubstr("CSV")));
  EXPECT_THAT(error_line(refusal("SwitchName=a,Nodes=n1")), HasSubstr("is not NAME=VALUE; write"));
  EXPECT_THAT(refusal("SwitchName=a Node=n1"), HasSubstr("did you mean"));
  EXPECT_THAT(refusal("n1,mlx5_0,a,1\nn2,mlx5_0\n"), HasSubstr("t:2: has no switch"));
  EXPECT_THAT(refusal("host,device,switch\n"), HasSubstr("names no host"));
}

TEST(Topology, KeepsEveryTierOfSlurmsSwitches) {
  EXPECT_THAT(rows_of("SwitchName=core Switches=s1\nSwitchName=s1 Switches=l[1-2] Nodes=n[1-2]\n"
                      "SwitchName=l1 Nodes=n1\nSwitchName=l2 Nodes=n2\n"),
              UnorderedElementsAre("core,,,s1,,", "s1,,,core,,", "s1,,,l1,,", "l1,,,s1,,",
                                   "s1,,,l2,,", "l2,,,s1,,"));
  EXPECT_THAT(refusal("SwitchName=l1 Nodes=n1\nSwitchName=s Switches=l[1-2]"),
              HasSubstr("t:2: names the switch l2, which no line defines"));
}

TEST(Topology, GivesBothDirectionsOfEachCableHoweverItIsListed) {
  EXPECT_THAT(rows_of("to_port,to,note,From,port,address,to_address\n"
                      "1,spine,old; replace,leaf,31,192.0.2.1/31,\n"
                      "31,LEAF,,spine,1,192.0.2.0,192.0.2.1\n"
                      "2,spine,,leaf,32,2001:DB8:0::1/127,\n"
                      "7,leaf,,gpu02,mlx5_1,,\n"),
              UnorderedElementsAre("leaf,31,192.0.2.1,spine,1,192.0.2.0",
                                   "spine,1,192.0.2.0,leaf,31,192.0.2.1",
                                   "leaf,32,2001:db8::1,spine,2,", "spine,2,,leaf,32,2001:db8::1"));
}

TEST(Topology, FindsANicAmongCablesByEitherNameOrElseByItsAddress) {
  const std::string heading = "from,port,to,to_port,address\n";
  for (const char* rows : {"gpu02,mlx5_1,b,7", "b,7,gpu02,ib1", "gpu02,slot3,b,7,192.0.2.2/24",
                           "gpu02,mlx5_0,a,1,192.0.2.2\ngpu02,mlx5_1,b,7"})
    EXPECT_EQ(cable_of(heading + rows), "b/7") << rows;
  EXPECT_EQ(cable_of(heading + "gpu02,slot3,b,7,192.0.2.3"), "none");
}

TEST(Topology, TakesNoHostOutsideTheRunForASwitchBetweenRails) {
  const std::string fabric =
      "from,port,to,to_port\ngpu02,mlx5_0,rail0,1\ngpu02,mlx5_1,rail1,1\n"
      "rail0,9,spine,1\nrail1,9,spine,2\n";
  const auto uplinks = UnorderedElementsAre("rail0,9,,spine,1,", "spine,1,,rail0,9,",
                                            "rail1,9,,spine,2,", "spine,2,,rail1,9,");
  EXPECT_THAT(rows_of(fabric + "gpu117,1,rail0,2\ngpu117,2,rail1,2"), uplinks);
  EXPECT_THAT(rows_of(fabric + "store,mlx5_4,rail0,2\nstore,mlx5_5,rail1,2"), uplinks);
  EXPECT_THAT(rows_of(fabric + "login,1,rail0,2\nlogin,2,rail1,2", {our_nic}, {"login"}), uplinks);
  // Ports that are named alike on hosts and leaves say nothing about a spine.
  EXPECT_THAT(rows_of("from,port,to,to_port\ngpu02,ib1,leaf,ib1\nleaf,ib2,spine,ib1"),
              UnorderedElementsAre("leaf,ib2,,spine,ib1,", "spine,ib1,,leaf,ib2,"));
}

TEST(Topology, RefusesCablesThatCannotBe) {
  const std::string first = "from,port,to,to_port,address\na,1,b,1,192.0.2.1\n";
  EXPECT_THAT(refusal(first + "a,1,b,2"), HasSubstr("t:3: a:1 is cabled to b:1 and to b:2"));
  EXPECT_THAT(refusal(first + "c,1,b,1"), HasSubstr("t:3: b:1 is cabled to a:1 and to c:1"));
  EXPECT_THAT(refusal(first + "a,2,a,2"), HasSubstr("t:3: a:2 is cabled to itself"));
  EXPECT_THAT(refusal(first + "a,1,b,1,192.0.2.9"), HasSubstr("t:3: a:1 has the addresses"));
  EXPECT_THAT(refusal(first + "a,2,b,2,192.0.2.256"), HasSubstr("t:3: \"192.0.2.256\" is not"));
  EXPECT_THAT(refusal(first + "a,2,b,2,192.0.2.2/33"), HasSubstr("t:3: \"192.0.2.2/33\" is not"));
  EXPECT_THAT(refusal(first + "a,2"), HasSubstr("t:3: has nothing under \"to\""));
  EXPECT_THAT(refusal("from,port,to\ngpu02,mlx5_1,b"), HasSubstr("t:1: a list of cables needs"));
}

/// Whom rank 0 of twelve hosts on `switch_name` sends to in each round.
Ranks uplink_targets(const std::string& switch_name, bool optional) {
  std::vector<EndpointInfo> infos;
  infos.reserve(12);
  for (int host = 0; host < 12; ++host)
    infos.push_back({"n" + std::to_string(host), "nic", 0, std::nullopt, "", switch_name});
  const EndpointTable table(infos);
  std::vector<Case> cases(1);
  cases[0].window.optional = optional;
  cases[0].window.repeat = 1;
  Workload& workload = cases[0].workloads.emplace_back();
  workload.settings.pattern.name = "pairs";
  workload.settings.pattern.schedule = Schedule::uplinks;
  lay_out_cases(table, cases);
  Ranks targets;
  for (std::int64_t round = 0; round < cases[0].rounds; ++round)
    targets.push_back(FlowMap(table, workload, round).targets(0).at(0));
  return targets;
}

TEST(Topology, IsNeededForUplinksUnlessTheTestIsOptional) {
  EXPECT_THAT(complaint([] { uplink_targets("", false); }), HasSubstr("give a topology"));
  EXPECT_THAT(uplink_targets("", true), ElementsAre(6, 4, 3));
  EXPECT_THAT(uplink_targets("only", true), ElementsAre(6));
  EXPECT_THAT(uplink_targets("only", false), ElementsAre(6));
}

}  // namespace
}  // namespace fabricmark::topology_test
