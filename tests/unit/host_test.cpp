#include <atomic>

#include "host/addressing.hpp"
#include "host/cores.hpp"
#include "host/nic_choice.hpp"
#include "support.hpp"
#include "transport/verbs/path.hpp"
#include "transport/verbs/retrying.hpp"

namespace fabricmark::host_test {
namespace {

GidEntry gid(int index, const char* text, bool v2, const char* interface = "eth0") {
  return {index, *parse_address(text), v2, interface};
}

RdmaPort roce_port(std::vector<GidEntry> gids) {
  return {.device = "mlx5_0",
          .link_layer = LinkLayer::roce,
          .mtu = 4096,
          .gids = std::move(gids),
          .pkeys = {0xffff},
          .reads_as_initiator = 16,
          .reads_as_target = 16};
}

RdmaPort infiniband_port(int lid, const char* own_gid) {
  RdmaPort port = roce_port({gid(0, own_gid, false, "")});
  port.link_layer = LinkLayer::infiniband;
  port.lid = lid;
  return port;
}

Path path_between(const RdmaPort& a, const RdmaPort& b) {
  return find_path(make_offer(a, {}, {}), make_offer(b, {}, {}));
}

TEST(Gids, OnlyOnInfinibandTheFirstEndsInThePortsGuid) {
  const auto guid_of = [](RdmaPort port) {
    Endpoint endpoint;
    describe_nic({.name = "mlx5_0", .port = std::move(port)}, endpoint);
    return endpoint.guid;
  };
  EXPECT_EQ(guid_of(infiniband_port(1, "fec0::7:2:c903:a:bcde")), "0x0002c903000abcde");
  EXPECT_EQ(guid_of(roce_port({gid(0, "fe80::1", false)})), "");
}

TEST(Gids, TheBestIsFoundInUsualAndSparseTables) {
  const auto best = [](std::vector<GidEntry> table) {
    return usable_gids(roce_port(std::move(table)), {}).at(0).index;
  };
  EXPECT_EQ(best({gid(0, "fe80::1", false), gid(1, "fe80::1", true), gid(2, "192.0.2.1", false),
                  gid(3, "192.0.2.1", true)}),
            3);
  EXPECT_EQ(best({gid(6, "192.0.2.1", false), gid(7, "192.0.2.1", true), gid(8, "fe80::1", false),
                  gid(9, "fe80::1", true)}),
            7);
  EXPECT_EQ(best({gid(0, "fe80::1", false), gid(1, "fe80::1", true), gid(2, "fd93::1", false),
                  gid(3, "fd93::1", true)}),
            3);
  EXPECT_EQ(best({gid(0, "::", true), gid(1, "fe80::", true), gid(2, "fe80::1", false)}), 2);
  EXPECT_EQ(best({gid(0, "169.254.0.1", true), gid(1, "192.0.2.1", true)}), 1);
}

TEST(Gids, AreChosenBySubnetOrInterface) {
  const auto port = roce_port({gid(3, "192.0.2.1", true), gid(5, "198.51.100.1", true, "eth0.7")});
  EXPECT_EQ(usable_gids(port, {.subnet = parse_subnet("198.51.100.0/24")}).at(0).index, 5);
  EXPECT_EQ(usable_gids(port, {.interface = "eth0.7"}).at(0).index, 5);
  EXPECT_TRUE(usable_gids(port, {.index = 4}).empty());
}

TEST(PartitionKeys, AreFoundByValuePreferringFullMembership) {
  const RdmaPort port{.pkeys = {0x7fff, 0x8000, 0x0002, 0x8001, 0x8002}};
  EXPECT_EQ(pkey_index(port, std::nullopt), 3);
  EXPECT_EQ(pkey_index(port, 0x2), 4);
  EXPECT_EQ(pkey_index(port, 0xffff), 0);
  EXPECT_EQ(pkey_index(port, 0x9), std::nullopt);
}

TEST(Paths, UseTheBestKindThatBothHaveAndTheSmallerLimits) {
  const auto both = roce_port({gid(3, "192.0.2.1", true), gid(5, "fd93::1", true)});
  auto only_ipv6 = roce_port({gid(1, "fd93::2", true)});
  only_ipv6.mtu = 1024;
  only_ipv6.reads_as_target = 4;
  const Path path = path_between(both, only_ipv6);
  EXPECT_EQ(path.local_gid.index, 5);
  EXPECT_EQ(path.remote_gid.gid.text(), "fd93::2");
  EXPECT_TRUE(path.global);
  EXPECT_EQ(path.mtu, 1024);
  EXPECT_EQ(path.reads_out, 4);
}

TEST(Paths, InfiniBandHasAGlobalHeaderOnlyWhereNeeded) {
  const auto port = infiniband_port(1, "fe80::1");
  auto neighbour = infiniband_port(2, "fe80::2");
  EXPECT_FALSE(path_between(port, neighbour).global);
  EXPECT_TRUE(path_between(port, infiniband_port(2, "fec0::2")).global);
  neighbour.needs_grh = true;
  EXPECT_TRUE(path_between(port, neighbour).global);
}

TEST(Paths, UnlikePortsAreRefusedWithTheCause) {
  const auto port = infiniband_port(1, "fe80::1");
  EXPECT_THAT(path_between(port, roce_port({gid(0, "fe80::2", true)})).problem,
              HasSubstr("InfiniBand and the other Ethernet"));
  auto other = port;
  other.pkeys = {0x8001};
  EXPECT_THAT(path_between(port, other).problem, HasSubstr("different partitions"));
  other.pkeys = {0x7fff};
  EXPECT_THAT(path_between(other, other).problem, HasSubstr("limited members"));
  EXPECT_THAT(
      path_between(roce_port({gid(0, "192.0.2.1", true)}), roce_port({gid(0, "fd93::1", true)}))
          .problem,
      HasSubstr("no kind of GID"));
}

TEST(Connecting, DeadPeersCostNeitherTheLiveTheirTurnNorTheFlakyTheirRetry) {
  std::array<std::atomic<int>, 600> tries{};
  const auto attempt = [&](std::size_t peer) {
    const bool first = tries[peer]++ == 0;
    if (peer >= 300) return peer == 599 && first ? ETIMEDOUT : 0;
    sleep_for(millisecond);
    return ETIMEDOUT;
  };
  const auto errors = attempt_all(tries.size(), 0, attempt);
  EXPECT_EQ(std::count(errors.begin(), errors.begin() + 300, ETIMEDOUT), 300);
  EXPECT_EQ(std::count(errors.begin() + 300, errors.end(), 0), 300);
  EXPECT_EQ(tries[300], 1);
}

TEST(LinkRates, FollowTheWidthAndSpeedCodes) {
  EXPECT_EQ(link_gbps(2, 128, LinkLayer::infiniband), 400);
  EXPECT_EQ(link_gbps(16, 128, LinkLayer::infiniband), 200);
  EXPECT_EQ(link_gbps(2, 4, LinkLayer::infiniband), 32);
  EXPECT_EQ(link_gbps(2, 4, LinkLayer::roce), 40);
  EXPECT_EQ(link_gbps(0, 0, LinkLayer::roce), std::nullopt);
}

TEST(Sysfs, GivesSlotRateAndClass) {
  const TemporaryFolder sys;
  sys.write("devices/pci0000:15/0000:18:00.0/numa_node", "1");
  sys.write("class/infiniband/mlx5_0/ports/1/rate", "800 Gb/sec (4X XDR)");
  sys.write("class/infiniband/mlx5_0/tc/1/traffic_class", "Global tclass=106");
  std::filesystem::create_symlink(sys / "devices/pci0000:15/0000:18:00.0",
                                  sys / "class/infiniband/mlx5_0/device");
  RdmaPort port{.device = "mlx5_0", .gbps = 400};
  complete_from_sysfs(Sysfs(sys / ""), port);
  EXPECT_EQ(port.gbps, 800);
  EXPECT_EQ(port.slot.numa_node, 1);
  EXPECT_EQ(port.slot.pci_address, "0000:18:00.0");
  EXPECT_FALSE(port.slot.is_virtual);
  EXPECT_EQ(port.traffic_class, 106);

  sys.write("devices/pci0000:15/0000:18:00.0/numa_node", "-1");
  sys.write("class/infiniband/mlx5_0/ports/1/rate", "");
  port = {.device = "mlx5_0"};
  complete_from_sysfs(Sysfs(sys / ""), port);
  EXPECT_EQ(port.gbps, std::nullopt);
  EXPECT_EQ(port.slot.numa_node, std::nullopt);
}

TEST(NicChoice, RanksTakeTheActivePortsInOrder) {
  const HostNics host{{{.device = "mlx5_0"},
                       {.device = "mlx5_1", .problem = "its state is DOWN"},
                       {.device = "mlx5_11"}},
                      {}};
  const TemporaryFolder sys;
  NicRequest request{.ranks_on_host = 2,
                     .cluster_has_rdma = true,
                     .candidates = find_candidates(Sysfs(sys / ""), host, "")};
  EXPECT_THAT(offered_nics(host, request), ElementsAre("mlx5_0", "mlx5_11"));
  request.ranks_on_host = 3;
  EXPECT_THAT(complaint([&] { offered_nics(host, request); }), HasSubstr("only 2 NICs"));
  EXPECT_THAT(complaint<RunError>([&] { find_nic(host, "mlx5_1", ""); }), HasSubstr("DOWN"));
  EXPECT_THAT(complaint([&] { find_nic(host, "mlx_0", "--devices"); }),
              HasSubstr("did you mean \"mlx5_0\"?"));
}

TEST(Cores, FollowTheRequestWithinTheBindingWithSecondThreadsLast) {
  const TemporaryFolder sys;
  sys.write("devices/system/node/online", "0-2");
  sys.write("devices/system/node/node0/cpulist", "0-1");
  sys.write("devices/system/node/node1/cpulist", "2-3,6-7");
  sys.write("devices/system/node/node2/cpulist", "4-5");
  sys.write("devices/system/node/node1/distance", "12 10 32");
  sys.write("devices/system/cpu/cpu3/topology/thread_siblings_list", "2-3");
  sys.write("devices/system/cpu/cpu7/topology/thread_siblings_list", "6-7");
  const Sysfs sysfs(sys / "");
  Binding free{{0}, {0, 1, 2, 3, 4, 5, 6, 7}};
  EXPECT_THAT(core_preference(sysfs, 1, free).cores, ElementsAre(2, 6, 3, 7));
  EXPECT_THAT(core_preference(sysfs, 1, free, {{NumaRule::far}}).cores, ElementsAre(4, 5));
  EXPECT_THAT(core_preference(sysfs, 1, free, {{NumaRule::named, 0}}).cores, ElementsAre(1, 0));
  EXPECT_THAT(core_preference(sysfs, 1, free, {{NumaRule::off}}).cores, ElementsAre(0));
  EXPECT_THAT(core_preference(sysfs, 1, free, {.cores = {1, 7}}).cores, ElementsAre(7, 1));
  EXPECT_THAT(core_preference(sysfs, 9, free).reason, HasSubstr("no cores"));
  EXPECT_THAT(complaint([&] { core_preference(sysfs, {}, free, {{NumaRule::far}}); }),
              HasSubstr("names no NUMA node"));

  const Binding held{{0, 1}, {0, 1}, "a cpuset"};
  EXPECT_TRUE(is_far(sysfs, 1, core_preference(sysfs, 1, held).cores, held));
  EXPECT_THAT(complaint([&] {
                core_preference(sysfs, 1, held, {{NumaRule::named, 2}});
              }),
              HasSubstr("0-1 by a cpuset"));
  EXPECT_THAT(complaint([&] {
                core_preference(sysfs, 1, held, {.cores = {1, 2}});
              }),
              HasSubstr("not all of 1-2"));

  free.memory_nodes = {0};
  EXPECT_EQ(core_preference(sysfs, 1, free).numa_node, 0);
  EXPECT_TRUE(is_far(sysfs, 1, {2}, free));
  EXPECT_THAT(complaint([&] {
                core_preference(sysfs, 1, free, {{NumaRule::named, 1}});
              }),
              HasSubstr("memory policy"));
}

TEST(Bindings, OnlyMpirunsDefaultIsUndone) {
  const Cores all{0, 1, 2, 3};
  const auto described = [&](Cores own, Cores parent, Cores permitted, StringMap variables,
                             Cores isolated = {}) {
    return interpret({std::move(own), std::move(parent), std::move(permitted), all,
                      std::move(isolated), "fabricmark", std::move(variables)})
        .describe();
  };
  StringMap mpirun{{"OMPI_MCA_orte_bound_at_launch", "1"}, {"OMPI_COMMAND", "fabricmark"}};
  EXPECT_EQ(described(all, all, all, {}), "none");
  EXPECT_EQ(described({0, 1}, all, all, {}, {2, 3}), "none");
  EXPECT_EQ(described({0}, all, all, mpirun), "mpirun's default, undone");
  EXPECT_EQ(described({0}, {0, 1}, all, mpirun), "mpirun's default, undone; numactl or taskset");
  EXPECT_EQ(described({0, 1}, {0, 1}, {0, 1}, {}), "a cpuset");
  EXPECT_EQ(described({2, 3}, all, all, {{"SLURM_CPU_BIND_LIST", "0x03,0x0C"}}), "Slurm");
  EXPECT_EQ(described({2}, all, all, {{"SLURM_CPU_BIND_LIST", "0x03,0x0C"}}), "numactl or taskset");
  mpirun["OMPI_MCA_hwloc_base_binding_policy"] = "core";
  EXPECT_EQ(described({0}, all, all, mpirun), "mpirun's options");
  mpirun["OMPI_COMMAND"] = "numactl";
  EXPECT_THAT(described({0}, all, all, mpirun), HasSubstr("a wrapper"));
}

TEST(Cores, AreDealtWithoutOverlapOrElseShared) {
  const std::vector<Cores> wishes{{1, 2, 3, 4}, {1, 2, 3, 4}, {8}, {8}};
  EXPECT_THAT(deal_cores(wishes, 0).cores, ElementsAre(1, 3));
  EXPECT_THAT(deal_cores(wishes, 1).cores, ElementsAre(2, 4));
  EXPECT_FALSE(deal_cores(wishes, 1).shared);
  EXPECT_TRUE(deal_cores(wishes, 2).shared);
  EXPECT_TRUE(deal_cores(wishes, 3).shared);
}

}  // namespace
}  // namespace fabricmark::host_test
