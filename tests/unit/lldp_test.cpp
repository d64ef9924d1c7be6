#include "discovery/lldp_map.hpp"

#include <gtest/gtest.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <filesystem>
#include <fstream>

#include "base/owned.hpp"

namespace fabricmark::lldp_test {
namespace {

namespace fs = std::filesystem;

LldpNeighbour leaf(const std::string& name, int chassis, const std::string& port,
                   const std::string& label = "") {
  return {"02:00:00:00:01:0" + std::to_string(chassis), name, "", LldpRole::forwards, port, label};
}

std::string mac(Rank rank) { return "02:00:00:00:00:0" + std::to_string(rank); }

LldpNic nic(Rank rank, const std::vector<LldpNeighbour>& heard) {
  return {"gpu" + std::to_string(rank),
          "mlx5_0",
          mac(rank),
          rank,
          {.ports = {{"eth0", mac(rank), heard}}}};
}

LldpMap mapped(const std::vector<LldpNic>& nics) {
  HostNames hosts;
  for (const LldpNic& each : nics) hosts.add(each.host);
  return map_lldp(nics, hosts);
}

Strings cables(const std::vector<LldpNic>& nics) {
  Strings texts;
  const LldpMap found = mapped(nics);
  for (const NicPortRecord& each : found.map.nics)
    texts.push_back(each.host + ":" + each.device + " " + each.switch_name + ":" +
                    each.switch_port);
  return texts;
}

TEST(Lldp, PassesOverTheNicsFirmwareAStationAndAHostThatBridges) {
  const LldpNeighbour firmware{mac(0), "", "", LldpRole::unstated, mac(0)};
  const LldpNeighbour bmc{"02:00:00:00:02:00", "bmc", "", LldpRole::station, "eth0"};
  EXPECT_EQ(cables({nic(0, {firmware, bmc, leaf("leaf1", 1, "swp1")}),
                    nic(1, {leaf("gpu0.example.org", 9, "eth0")}), nic(2, {bmc})}),
            Strings{"gpu0:mlx5_0 leaf1:swp1"});
}

TEST(Lldp, TakesASwitchThatStatesNoCapabilities) {
  LldpNeighbour terse = leaf("leaf1", 1, "swp1");
  terse.role = LldpRole::unstated;
  EXPECT_EQ(cables({nic(0, {terse})}), Strings{"gpu0:mlx5_0 leaf1:swp1"});
}

TEST(Lldp, TakesNoneOfSeveralSwitchesOnOnePort) {
  const LldpMap found = mapped({nic(0, {leaf("a", 1, "1"), leaf("b", 2, "1")}), nic(1, {})});
  EXPECT_TRUE(found.map.is_empty());
  EXPECT_EQ(found.ambiguous, Strings{"gpu0:mlx5_0"});
  EXPECT_EQ(found.silent, Strings{"gpu1:mlx5_0"});
}

TEST(Lldp, APortBehindAnUnmanagedSwitchIsNoNicsOwn) {
  EXPECT_EQ(cables({nic(0, {leaf("leaf1", 1, "swp1")}), nic(1, {leaf("leaf1", 1, "swp1")})}),
            (Strings{"gpu0:mlx5_0 leaf1:", "gpu1:mlx5_0 leaf1:"}));
}

TEST(Lldp, TellsSwitchesOfOneNameOrOfNoneApart) {
  EXPECT_EQ(
      cables({nic(0, {leaf("sonic", 1, "a")}), nic(1, {leaf("sonic", 2, "a")}),
              nic(2, {leaf("", 3, "a")})}),
      (Strings{"gpu0:mlx5_0 sonic (02:00:00:00:01:01):a", "gpu1:mlx5_0 sonic (02:00:00:00:01:02):a",
               "gpu2:mlx5_0 02:00:00:00:01:03:a"}));
}

TEST(Lldp, NamesAPortByItsDescriptionWhereItsIdIsAnAddressOrAnIndex) {
  EXPECT_EQ(
      cables({nic(0, {leaf("s", 1, "02:00:00:00:03:01", "swp1")}),
              nic(1, {leaf("s", 1, "02:00:00:00:03:02", "to the second host")}),
              nic(2, {leaf("s", 1, "523", "et-0/0/3")}), nic(3, {leaf("s", 1, "4", "gpu3")})}),
      (Strings{"gpu0:mlx5_0 s:swp1", "gpu1:mlx5_0 s:", "gpu2:mlx5_0 s:et-0/0/3",
               "gpu3:mlx5_0 s:4"}));
}

TEST(Lldp, ABondOnTwoSwitchesHasARowForEachMemberAndNoLeaf) {
  LldpNic dual = nic(0, {leaf("a", 1, "swp1")});
  dual.answer.ports.push_back({"eth1", mac(8), {leaf("b", 2, "swp1")}});
  LldpNic single = nic(1, {leaf("a", 1, "swp2")});
  single.answer.ports.push_back({"eth1", mac(9), {leaf("a", 1, "swp3")}});
  EXPECT_EQ(cables({dual, single}),
            (Strings{"gpu0:eth0 a:swp1", "gpu0:eth1 b:swp1", "gpu1:mlx5_0 a:"}));
  const LldpMap found = mapped({dual, single});
  EXPECT_EQ(found.bonds, (std::map<Rank, Strings>{{0, {"a", "b"}}}));
  EXPECT_EQ(found.map.nics[0].rank, std::nullopt);
  EXPECT_EQ(found.map.nics[2].rank, 1);
}

class LldpHost : public testing::Test {
 protected:
  void SetUp() override {
    ASSERT_NE(mkdtemp(folder_.data()), nullptr);
    setenv(lldpd_socket_variable, (folder_ + "/socket").c_str(), 1);
  }
  void TearDown() override {
    unsetenv(lldpd_socket_variable);
    fs::remove_all(folder_);
  }

  Descriptor listen_as_lldpd() const {
    Descriptor listener(socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0));
    sockaddr_un address{AF_UNIX, {}};
    (folder_ + "/socket").copy(address.sun_path, sizeof address.sun_path - 1);
    EXPECT_EQ(bind(listener.get(), reinterpret_cast<sockaddr*>(&address), sizeof address), 0);
    EXPECT_EQ(listen(listener.get(), 1), 0);
    return listener;
  }

  std::string folder_ = "/tmp/lldp-XXXXXX";
};

TEST_F(LldpHost, AsksThePortsBelowAVlanABondAndAVirtualFunction) {
  for (const char* path :
       {"vlan7/lower_bond0", "bond0/lower_eth0", "bond0/lower_eth1", "eth0/device", "eth1/device",
        "vf0/device/physfn/net/eth0", "vf0/device/physfn/net/rep0", "rep0"})
    fs::create_directories(folder_ + "/class/net/" + path);
  std::ofstream(folder_ + "/class/net/rep0/phys_port_name") << "pf0vf0\n";
  EXPECT_EQ(lldp_interfaces(Sysfs(folder_), "vlan7"), (Strings{"eth0", "eth1"}));
  EXPECT_EQ(lldp_interfaces(Sysfs(folder_), "vf0"), Strings{"eth0"});
}

TEST_F(LldpHost, TellsADaemonThatIsAbsentHangsOrHangsUp) {
  const auto absent = ask_lldpd({}, [] {}).obstacle;
  if (absent == LldpObstacle::not_built || absent == LldpObstacle::no_library)
    GTEST_SKIP() << "liblldpctl is missing";
  EXPECT_EQ(absent, LldpObstacle::no_daemon);
  const Descriptor listener = listen_as_lldpd();
  const auto hang_up = [&] { const Descriptor taken(accept(listener.get(), nullptr, nullptr)); };
  EXPECT_EQ(ask_lldpd({}, hang_up).obstacle, LldpObstacle::not_understood);
  EXPECT_EQ(ask_lldpd(
                {}, [] {}, 20 * millisecond)
                .obstacle,
            LldpObstacle::no_answer);
}

}  // namespace
}  // namespace fabricmark::lldp_test
