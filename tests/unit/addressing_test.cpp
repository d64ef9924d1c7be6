// Which address, partition and partner a NIC takes, and what it is known to count.

#include <fmt/core.h>

#include <fstream>
#include <map>

#include "host/counter_meanings.hpp"
#include "host/direct_cables.hpp"
#include "host/shared_addresses.hpp"
#include "memory/host_buffer.hpp"
#include "preflight/loss_counters.hpp"
#include "support.hpp"
#include "transport/verbs/device.hpp"

namespace fabricmark::addressing_test {
namespace {

using testing::ElementsAre;

/// The best address of each NIC, which is on a host of its own.
Strings best_of(const std::vector<Strings>& networks_by_nic) {
  std::vector<AddressOptions> nics;
  for (const Strings& networks : networks_by_nic) {
    AddressOptions& nic = nics.emplace_back();
    nic.host = std::to_string(nics.size());
    for (const auto& network : networks) nic.networks.push_back(parse_subnet(network));
  }
  Strings best;
  for (const AddressPreference& each : choose_shared_addresses(nics))
    best.push_back(each.addresses.empty() ? "" : each.addresses[0].text());
  return best;
}

TEST(SharedAddresses, TheSubnetOfThePeersWins) {
  EXPECT_THAT(best_of({{"10.9.0.1/24", "10.1.0.1/24"}, {"10.1.0.2/24"}}),
              ElementsAre("10.1.0.1", ""));
}

TEST(SharedAddresses, HostsThatListTwoSubnetsInAnotherOrderTakeTheSame) {
  EXPECT_THAT(best_of({{"10.2.0.1/24", "10.1.0.1/24"}, {"10.1.0.2/24", "10.2.0.2/24"}}),
              ElementsAre("10.1.0.1", "10.1.0.2"));
}

TEST(SharedAddresses, ARoutedFabricKeepsItsOrderAndItsBlock) {
  EXPECT_THAT(best_of({{"10.2.0.1/31", "10.1.0.1/31"}, {"192.168.0.1/24", "10.2.0.3/31"}}),
              ElementsAre("10.2.0.1", "10.2.0.3"));
}

TEST(SharedAddresses, OneThatEveryHostHasOrGaveItselfJoinsNothing) {
  EXPECT_THAT(best_of({{"172.17.0.1/16", "169.254.0.1/16", "10.0.0.1/31"},
                       {"172.17.0.1/16", "169.254.0.2/16", "10.0.0.3/31"}}),
              ElementsAre("10.0.0.1", "10.0.0.3"));
}

NicWiring end(const char* host, int rail, const char* subnet, const char* gateway = nullptr) {
  NicWiring made{host, rail, subnet, *parse_address("192.0.2.1"), {}};
  if (gateway != nullptr) made.gateways.push_back(*parse_address(gateway));
  return made;
}

TEST(DirectCables, ARingThatHasLostAHostKeepsTheCableThatIsLeft) {
  EXPECT_EQ(number_direct_cables(
                {end("a", 0, "ab"), end("a", 1, "ca"), end("b", 0, "bc"), end("b", 1, "ab")}),
            (std::vector{0, 1, 2, 0}));
}

TEST(DirectCables, AreNotTakenForWhatSwitchesAndRoutersMayJoin) {
  // A subnet for each link, for each leaf of two hosts, and for each rail.
  EXPECT_FALSE(number_direct_cables({end("a", 0, "1"), end("b", 0, "2"), end("c", 0, "3")}));
  EXPECT_FALSE(number_direct_cables(
      {end("a", 0, "1"), end("b", 0, "1"), end("c", 0, "2"), end("d", 0, "2")}));
  EXPECT_FALSE(number_direct_cables(
      {end("a", 0, "1"), end("a", 1, "2"), end("b", 0, "1"), end("b", 1, "2")}));
  const auto crossed = [](const char* gateway) {
    return number_direct_cables(
        {end("a", 0, "1", gateway), end("a", 1, "2"), end("b", 0, "2"), end("b", 1, "1")});
  };
  EXPECT_FALSE(crossed("192.0.2.254"));
  EXPECT_TRUE(crossed("192.0.2.1"));
}

TEST(Pods, TakeTheirOwnGidAndInterface) {
  const TemporaryFolder sys;
  sys.write("class/net/eth0/address", "02:00:00:11:11:11");
  sys.write("class/net/net1/address", "02:00:00:22:22:22");
  // The host's interface has the number that eth0 has in the pod.
  RdmaPort port{.link_layer = LinkLayer::roce,
                .gids = {{1, *parse_address("fe80::ff:fe33:3333"), true, "eth0"},
                         {3, *parse_address("192.0.2.1"), true, "eth0"},
                         {5, *parse_address("fe80::ff:fe22:2222"), true, "net1"},
                         {7, *parse_address("192.0.2.77"), true, "net1"}}};
  RdmaPort unattached = port;
  unattached.gids.resize(2);
  const std::vector<OwnAddress> own{{"eth0", parse_subnet("10.244.0.5/24")},
                                    {"net1", parse_subnet("192.0.2.77/24")}};
  keep_own_gids(Sysfs(sys / ""), own, port);
  EXPECT_THAT(port.gids, testing::Each(testing::Field(&GidEntry::interface, "net1")));
  EXPECT_EQ(usable_gids(port, {}).at(0).index, 7);
  keep_own_gids(Sysfs(sys / ""), own, unattached);
  EXPECT_THAT(unattached.gids, testing::Each(testing::Field(&GidEntry::interface, "")));
  EXPECT_EQ(usable_gids(unattached, {}).at(0).index, 3);
}

TEST(Pods, KnowABondByItsDevice) {
  Endpoint endpoint;
  describe_nic({.name = "net1",
                .port = RdmaPort{.device = "mlx5_bond_0"},
                .interface = Interface{.name = "net1"}},
               endpoint);
  EXPECT_EQ(endpoint.bond_members, 2);
}

TEST(VendorCounters, ANicThatCannotShowLossIsNamed) {
  const std::vector<Endpoint> endpoints{
      {.rank = 0, .host = "a", .device = "x_0", .rdma_device = "x_0"},
      {.rank = 1, .host = "b", .device = "y_0", .rdma_device = "y_0"}};
  EXPECT_THAT(
      note_uncounted_loss(
          endpoints, {{CounterSource::hardware, "out_of_sequence", Meaning::sequence_error, "0"},
                      {CounterSource::hardware, "tx_bytes", Meaning::tx_bytes, "0-1"}}),
      ElementsAre(testing::HasSubstr("known for y_0 on b,")));
}

TEST(Devices, OneForSubnetManagementNeedsNoProvider) {
  const TemporaryFolder sys;
  sys.write("class/infiniband/smi0/node_type", "1: CA");
  sys.write("class/infiniband/lost0/node_type", "1: CA");
  Strings names;
  for (const RdmaPort& port : list_rdma_ports(Sysfs(sys / ""))) names.push_back(port.device);
  EXPECT_THAT(names,
              testing::AllOf(testing::Contains("lost0"), testing::Not(testing::Contains("smi0"))));
}

TEST(VendorCounters, OfPollaraAreKnown) {
  for (const auto& [name, meaning] :
       std::map<std::string, Meaning>{{"tx_rdma_ucast_bytes", Meaning::tx_bytes},
                                      {"rx_rdma_ucast_bytes", Meaning::rx_bytes},
                                      {"resp_rx_outouf_seq", Meaning::sequence_error},
                                      {"req_rx_pkt_seq_err", Meaning::sequence_error},
                                      {"tx_rdma_ack_timeout", Meaning::retransmit},
                                      {"req_tx_retry_excd_err", Meaning::retries_exhausted}})
    EXPECT_EQ(meaning_of(CounterSource::hardware, name), meaning) << name;
  EXPECT_EQ(meaning_of(CounterSource::ethtool, "frames_rx_pripause"), Meaning::pause_received);
}

TEST(HostBuffer, AsksTheKernelForTransparentHugePages) {
  if (!Sysfs("/sys").exists("kernel/mm/transparent_hugepage"))
    GTEST_SKIP() << "the kernel has none";
  const HostBuffer buffer(2 << 20, false);
  const auto start = reinterpret_cast<std::uintptr_t>(buffer.data());
  EXPECT_EQ(start % (2 << 20), 0U);
  std::ifstream maps("/proc/self/smaps");
  std::string line;
  while (std::getline(maps, line) && !line.starts_with(fmt::format("{:x}-", start))) continue;
  while (std::getline(maps, line) && !line.starts_with("VmFlags")) continue;
  EXPECT_THAT(line, testing::HasSubstr(" hg"));
}

}  // namespace
}  // namespace fabricmark::addressing_test
