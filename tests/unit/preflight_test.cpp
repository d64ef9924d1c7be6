// The checks of the set-up, and the files that say how the cluster is cabled.

#include "preflight/preflight.hpp"

#include "fixture_host.hpp"
#include "host/acs.hpp"
#include "output/check_text.hpp"
#include "tests/unit/simulated_cluster.hpp"
#include "tests/unit/support.hpp"
#include "verdict/host_classifier.hpp"

namespace fabricmark::preflight_test {
namespace {

using testing::IsEmpty;

class Preflight : public testing::Test {
 protected:
  Preflight() {
    for (Endpoint& each : header.endpoints) {
      each.link_layer = "RoCE";
      each.gid = "::ffff:192.0.2.1";
      each.gid_kind = "RoCE v2 IPv4";
      each.pkey = 0xffff;
      each.traffic_class = 106;
      each.pcie_gbps = 504;
      for (const auto& [name, value] : StringMap{{"pcie_link", "32 GT/s x16"},
                                                 {"pcie_link_max", "32 GT/s x16"},
                                                 {"pfc", "3"},
                                                 {"pause", "rx off, tx off"},
                                                 {"firmware", "28.41"},
                                                 {"acs", "off"},
                                                 {"iommu", "identity"}})
        header.environment.push_back({each.host, each.device, name, value, true});
      if (each.rail > 0) continue;
      header.environment.push_back({each.host, "", "locked_memory_limit", "unlimited", true});
      header.environment.push_back({each.host, "", "transparent_huge_pages", "madvise", true});
    }
  }

  void set(Rank rank, const std::string& name, const std::string& value) {
    for (EnvironmentRecord& fact : header.environment) {
      const Endpoint& its = header.endpoints[rank];
      if (fact.host == its.host && fact.name == name &&
          (fact.device.empty() || fact.device == its.device))
        fact.value = value;
    }
  }

  Strings check(const std::string& keys = R"("preflight": true)") {
    const Scenario scenario = load_scenario({"s.json", "{" + keys + "}", {}}, Transport::rc);
    expect_links(header.endpoints, {scenario.run.link_gbps(), scenario.run.link_mtu});
    header.checks.clear();
    std::vector<Finding> findings;
    run_checks(scenario, header, findings, check_wording());
    Strings named;
    for (const Finding& each : findings)
      named.push_back(
          fmt::format("{} {}: {}", name_of(each.severity), headline(each), each.evidence));
    return named;
  }

  RunHeader header = SimulatedCluster(4, 2, "{}").header;
};

TEST_F(Preflight, RoceWithoutAnyPauseWarns) {
  const auto set_all = [&](const char* name, const char* value) {
    for (const Endpoint& each : header.endpoints) set(each.rank, name, value);
  };
  set_all("pfc", "off");
  EXPECT_THAT(check(), testing::Contains(testing::HasSubstr("PFC is off")));
  set_all("pause", "rx on, tx on");
  EXPECT_THAT(check(), testing::IsEmpty());
}

TEST_F(Preflight, PassesAClusterThatIsInOrder) {
  EXPECT_THAT(check(), IsEmpty());
  EXPECT_EQ(header.checks.size(), 8 * 10 + 4 * 5);
}

TEST_F(Preflight, NamesEachPartThatDiffers) {
  header.endpoints[0].link_gbps = 200;
  header.endpoints[1].pcie_gbps = 252;
  set(1, "pcie_link", "32 GT/s x8");
  header.endpoints[2].mtu = 1024;
  header.endpoints[3].gid_kind = "RoCE v2 link-local";
  header.endpoints[4].pkey = 0x8001;
  set(5, "pfc", "off");
  set(6, "locked_memory_limit", "8MiB");
  header.endpoints.pop_back();
  auto named = check();
  std::erase_if(named, [](const std::string& each) {
    return each.find("differs from peers") != std::string::npos;
  });
  EXPECT_THAT(
      named,
      ElementsAre("fail gpu000:mlx5_0: slow link: a link of 200 Gb/s, not 400",
                  "fail gpu000:mlx5_1: slow pcie: PCIe 32 GT/s x8, which carries 252 Gb/s, and its "
                  "peers' 504",
                  "fail gpu001:mlx5_0: small mtu: an RDMA MTU of 1024, not 4096",
                  "fail gpu001:mlx5_1: wrong gid: its best GID is RoCE v2 link-local, where its "
                  "peers have RoCE v2 IPv4",
                  "fail gpu002:mlx5_0: wrong pkey: P_Key 0x8001, where its peers have 0xffff",
                  "fail gpu002:mlx5_1: wrong qos: pfc is off, where its peers have 3",
                  "fail gpu003: nic count: it has 1 NIC, not 2",
                  "warn gpu003: low memlock: locked memory is limited to 8MiB"));
}

TEST_F(Preflight, AUniformlyWrongClusterFailsOnceForEachStatedLink) {
  EXPECT_THAT(
      check(
          R"("expect": {"link_rate": "800Gbps", "link_pcie": "Gen6 x16", "link_mtu": 4096, "nics": 8})"),
      ElementsAre("fail the cluster: slow link: a link of 400 Gb/s, not 800, on every NIC",
                  "fail the cluster: slow pcie: PCIe 32 GT/s x16, not 64 GT/s x16, on every NIC",
                  "fail the cluster: nic count: it has 2 NICs, not 8, on every host"));
}

TEST_F(Preflight, ASmallerInterfaceMtuFailsOnlyIfThatIsTheOneStated) {
  for (Endpoint& each : header.endpoints) {
    each.interface = "eth0";
    each.interface_mtu = each.rank == 2 ? 4200 : 9000;
  }
  const std::string found = " gpu001:mlx5_0: small mtu: an MTU of 4200, not 9000";
  EXPECT_THAT(check(R"("preflight": true, "link_mtu": 4096)"), ElementsAre("warn" + found));
  EXPECT_THAT(check(R"("preflight": true, "link_mtu": 9000)"), ElementsAre("fail" + found));
}

TEST_F(Preflight, FailingNicsAreNamedThoughAllOthersWarn) {
  for (Endpoint& each : header.endpoints) {
    const bool narrow = each.rank == 1 || each.rank == 4;
    each.pcie_gbps = narrow ? 126 : 252;
    set(each.rank, "pcie_link", narrow ? "16 GT/s x8" : "16 GT/s x16");
  }
  auto named = check();
  std::erase_if(named, [](const std::string& each) { return !each.starts_with("fail"); });
  EXPECT_THAT(named, ElementsAre(HasSubstr("gpu000:mlx5_1: slow pcie"),
                                 HasSubstr("gpu002:mlx5_0: slow pcie")));
}

TEST_F(Preflight, InATieNeitherHostFails) {
  header.endpoints.resize(4);
  std::erase_if(header.environment,
                [](const EnvironmentRecord& each) { return each.host > "gpu001"; });
  header.endpoints[2].gid_kind = "RoCE v2 link-local";
  EXPECT_THAT(check(), ElementsAre(HasSubstr("warn gpu001:mlx5_0: wrong gid")));
}

TEST_F(Preflight, WarnsOfTooManySkips) {
  EXPECT_THAT(check(R"("preflight": true, "max_skipped": "5%")"),
              ElementsAre(HasSubstr("8 of 100 checks were skipped")));
}

TEST(Acs, IsReadFromTheSwitchPortsAboveADevice) {
  const FixtureHost host;
  const std::string nic = "0000:18:00.0";
  host.add_pci("0000:10:01.0/0000:11:00.0/0000:12:02.0/" + nic, "0x020700", "0x15b3");
  // Without root, only the first bytes can be read.
  EXPECT_EQ(redirecting_bridges(host.sysfs(), nic), std::nullopt);
  const auto set_control = [&](const std::string& bridge, char control) {
    const auto file = "bus/pci/devices/" + bridge + "/config";
    std::string bytes = host.sysfs().contents(file);
    bytes.resize(4095);
    // Advanced error reporting, which points to access control at 0x140.
    bytes.replace(0x100, 4, std::string("\x01\x00\x01\x14", 4));
    bytes.replace(0x140, 7, std::string("\x0d\x00\x01\x00\x1f\x00", 6) + control);
    host.sys.write(file, bytes);
  };
  set_control("0000:11:00.0", 0x01);
  set_control("0000:12:02.0", 0x1d);
  EXPECT_EQ(redirecting_bridges(host.sysfs(), nic), "0000:12:02.0");
  set_control("0000:12:02.0", 0);
  EXPECT_EQ(redirecting_bridges(host.sysfs(), nic), "off");
}

}  // namespace
}  // namespace fabricmark::preflight_test
