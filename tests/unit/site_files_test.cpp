// Host files and topologies as other tools write and read them.

#include <pwd.h>
#include <unistd.h>

#include "base/ranges.hpp"
#include "scenario/host_file.hpp"
#include "scenario/scenario.hpp"
#include "text/text_file.hpp"
#include "topology_support.hpp"

namespace fabricmark::site_files_test {
namespace {

std::string hosts_of(const std::string& text) {
  return join(parse_host_file("f", plain_text("f", text)), " ");
}

std::string host_refusal(const std::string& text) {
  return complaint([&] { hosts_of(text); });
}

std::string repeated(const std::string& line, int times) {
  std::string text;
  for (int count = 0; count < times; ++count) text += line;
  return text;
}

std::string port_of(const std::string& text, const std::string& device = "mlx5_0") {
  return switch_port_of(text, {"n2", device});
}

std::string refusal(const std::string& text) {
  return complaint([&] { port_of(text); });
}

TEST(HostFile, MeansWhatItDoesToOpenMpiAndMpich) {
  const std::string user = getpwuid(geteuid())->pw_name;
  for (const std::string& text : Strings{
           "n1\n/* out for repair:\nn2\n*/\nn3 // new\n", "n1 /* n2 */\nn3 # /* no block\n",
           "n[1-3]\n^n2\n", "^n2\nn1\nn2\nn3", "n1 slots=8\nn2 slots=0\nn3 slots  =  8\n",
           "n1:8\nn2:0\nn3:8 binding=user:0,1,2-3\n", "n1 cpu=4 max-cpu=8\nn3 count=2 ifhn=n3-ib\n",
           "rank 0=n1 slot=0:0-2\nrank 1=n3 slot=0,1\n", user + "@n1\nn3:4 user=" + user})
    EXPECT_EQ(hosts_of(text), "n1 n3") << text;
}

TEST(HostFile, MayBeASpreadsheetWithAHeadingOrAPastedBlock) {
  EXPECT_EQ(hosts_of("sep=;\r\nRack;Host name;Remark\r\nr1;n1;new, fast\r\nr2;n3;\r\n;n4;node\r\n"),
            "n1 n3 n4");
  EXPECT_EQ(hosts_of("```text\nn1\nn3\n```\n"), "n1 n3");
  EXPECT_THAT(host_refusal("\x1b[32mn1\x1b[0m"), HasSubstr("colour codes"));
}

TEST(HostFile, AHeadingWithoutAColumnOfHostsIsNoHost) {
  for (const char* text :
       {"Server;;\nn1;;\nn3;;\n", "server,rack\nn1,r1\n", "server\track\nn1\tr1"})
    EXPECT_THAT(host_refusal(text), HasSubstr("f:1: looks like a heading")) << text;
  EXPECT_EQ(hosts_of("// new, fast\n\tlogin\nn1\n"), "login n1");
  EXPECT_EQ(hosts_of("\"left\",\n\"right\",\n"), "left right");
}

TEST(HostFile, SaysWhatToWriteForWhatItCannotDo) {
  for (const char* line : {"admin@n2", "n2 username=admin", "n2:4 user=admin"})
    EXPECT_THAT(host_refusal(line), AllOf(HasSubstr("f:1: "), HasSubstr("\"User admin\"")));
  EXPECT_THAT(host_refusal("n2 port=2222"), HasSubstr("\"Port 2222\""));
  EXPECT_THAT(host_refusal("n1\n+n0"), HasSubstr("f:2: \"+n0\" is a place in an allocation"));
  EXPECT_THAT(host_refusal("ssh://n2:22"), HasSubstr("is a URL"));
  EXPECT_THAT(host_refusal("n1\n/* n2\n"), HasSubstr("f:2: a comment is not closed"));
  EXPECT_THAT(host_refusal("n1 rack=4"), HasSubstr("\"rack=4\" is no option"));
  for (const char* address : {"192.0.2.010", "192.2", "192.0.2.256", "0xc0.0.2.1"})
    EXPECT_THAT(host_refusal(address), HasSubstr("is not an IP address")) << address;
}

TEST(Ranges, AFileThatRepeatsALargeOneIsRefusedAtTheSecond) {
  const auto too_many = AllOf(HasSubstr(":2: "), HasSubstr("more than 1000000 names"));
  EXPECT_THAT(host_refusal(repeated("n[1-999999]\n", 3000)), too_many);
  EXPECT_THAT(refusal(repeated("SwitchName=a Nodes=n[1-999999]\n", 3000)), too_many);
  EXPECT_THAT(refusal(repeated("n[1-999],mlx5_[1-999],a\n", 3000)), too_many);
  EXPECT_THAT(complaint([] { expand_names("n[1-999999]" + repeated("[1]", 3000)); }),
              HasSubstr("more than 255 characters"));
  const auto list = R"({"from": [)" + repeated(R"("n[1-999999]",)", 3000) + "]}";
  EXPECT_THAT(complaint([&] { load_scenario({"s", list, {}}); }), HasSubstr("more than 1000000"));
}

const std::string tree =
    "- topology: fabric\n  tree:\n    switches:\n      - switch: top\n        children: s[1-2]\n"
    "      - {switch: s1, nodes: n1}\n      - switch: s2  # new\n        nodes: \"n[2-3]\"\n";
const std::string blocks =
    "- topology: racks\n  cluster_default: true\n  block:\n    block_sizes: [4, 16]\n"
    "    blocks:\n      - block: b1\n        nodes: n[1-4]\n      - block: spare\n";
const std::string flat = "- topology: plain\n  flat: true\n";

TEST(SlurmYaml, TakesTheTopologyThatSaysMostAboutTheRun) {
  EXPECT_EQ(port_of("---\n" + flat + blocks + tree), "s2/");
  EXPECT_EQ(topology_in(tree).map.cables.size(), 4);
  const auto of_blocks = topology_in(tree + blocks, {{{"n2", "ib0"}, {"n4", "ib0"}}});
  EXPECT_THAT(of_blocks.notes, ElementsAre("t: each block is taken for a leaf switch",
                                           "t: of its topologies, \"racks\" is used"));
  EXPECT_EQ(port_of("- topology: r\n  ring:\n    rings:\n    - ring: r0\n      nodes: n[1-8]"),
            "r0/");
}

TEST(SlurmYaml, NamesTheLineOfAMistake) {
  EXPECT_THAT(refusal(flat), HasSubstr("names no switch"));
  EXPECT_THAT(refusal(tree + "        node: n4\n"), HasSubstr("t:9: unknown key \"node\""));
  EXPECT_THAT(refusal(tree + "        switch: s3\n"), HasSubstr("t:9: has switch twice"));
  EXPECT_THAT(refusal(tree + "      - nodes: n4\n"), HasSubstr("t:9: has no \"switch:\""));
  EXPECT_THAT(refusal(tree + "     - switch: s3\n"), HasSubstr("t:9: not valid YAML"));
}

TEST(Topology, ReadsScontrolsBlocksAndRings) {
  EXPECT_EQ(port_of("BlockName=b1 BlockIndex=0 Nodes=n[1-2] BlockSize=2\n"
                    "BlockName=b2 BlockIndex=1 Nodes=(null) BlockSize=2\n"
                    "AggregatedBlock=b[1-2] BlockIndex=2 Nodes=n[1-2] BlockSize=4\n"),
            "b1/");
  EXPECT_EQ(port_of("RingName=r0 Nodes=n[1-8] RingSize=8\n"), "r0/");
}

TEST(Topology, MindsAHostOnTwoLeavesOnlyInTheRun) {
  EXPECT_EQ(port_of("SwitchName=a Nodes=n2,spare\nSwitchName = b Nodes = n3,spare#old"), "a/");
  EXPECT_EQ(port_of("n2,mlx5_0,a,1\nn2,eth0,b,1\nn2,eth0,c,1"), "a/1");
}

TEST(Topology, KnowsADevicesFirstPortWithOrWithoutItsNumber) {
  EXPECT_EQ(port_of("n2,mlx5_0:1,a,1\nn2,mlx5_0:2,b,2"), "a/1");
  EXPECT_EQ(port_of("n2,mlx5_0,a,1", "mlx5_0:1"), "a/1");
  EXPECT_EQ(port_of("n2,mlx5_0/2,b,2", "mlx5_0:2"), "b/2");
  EXPECT_EQ(port_of("n2,mlx5_0,a,1", "mlx5_0:2"), "none");
}

TEST(Topology, ReadsAHeadingOrNamesIt) {
  for (const std::string heading :
       {"Hostname,HCA Name,Switch Name,Switch Port", "Server,IB device,Leaf-Switch,Port #",
        "Source Device,Source Port,Destination Device,Destination Port", "Node1,Port1,Node2,Port2"})
    EXPECT_EQ(port_of(heading + "\nn2,mlx5_1,b,1\nn2,mlx5_0,leaf#1,7 # new"), "leaf#1/7")
        << heading;
  for (const std::string heading : {"Rechner,Karte,Anschluss,Verteiler", "Box1,Port1,Box2,Port2"})
    EXPECT_THAT(refusal(heading + "\nn2,mlx5_0,a,7"), HasSubstr("unknown heading \"" + heading));
  for (const char* row : {"n2,mlx5_0,7,a", "n2,mlx5_0,192.0.2.1/31,a,7,192.0.2.0/31"})
    EXPECT_THAT(refusal(row), HasSubstr("t:1: cannot tell the columns"));
}

TEST(Topology, NamesAFormatThatItDoesNotRead) {
  EXPECT_THAT(refusal("lldp.eth0.via=LLDP\n"), HasSubstr("`lldpctl -f json`"));
  EXPECT_THAT(refusal("{\n \"pattern\": \"ring\"\n}\n"),
              HasSubstr("t:1: is JSON, but no topology"));
  EXPECT_THAT(refusal(std::string("\177ELF\0\0", 6)), HasSubstr("binary"));
}

TEST(Topology, GivesTheCommandThatUnpacksAFile) {
  const auto advice = [](const std::string& path, const std::string& bytes) {
    return complaint([&] { plain_text(path, bytes + '\0'); });
  };
  EXPECT_THAT(advice("a b.gz", "\x1f\x8b"), HasSubstr("`gzip -dk 'a b.gz'`"));
  EXPECT_THAT(advice("a.xz", "\3757zXZ"), HasSubstr("`xz -dk a.xz`"));
  EXPECT_THAT(advice("a.txz", "\3757zXZ"), HasSubstr("`tar -xf a.txz`"));
  EXPECT_THAT(advice("a", std::string(257, '\0') + "ustar"), HasSubstr("`tar -xf a`"));
  EXPECT_THAT(advice("a.zip", "PK\3\4"), HasSubstr("`unzip a.zip`"));
  EXPECT_THAT(advice("a.xlsx", "PK\3\4"), HasSubstr("save the sheet as CSV"));
}

}  // namespace
}  // namespace fabricmark::site_files_test
