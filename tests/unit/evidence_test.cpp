#include "results/host_evidence.hpp"

#include <linux/rtnetlink.h>

#include "fabric/ceiling.hpp"
#include "fabric/expected_links.hpp"
#include "fixture_host.hpp"
#include "host/counter_meanings.hpp"
#include "host/counters.hpp"
#include "host/cpu_time.hpp"
#include "host/environment.hpp"
#include "host/netlink.hpp"
#include "results/expected_port_bytes.hpp"

namespace fabricmark::evidence_test {
namespace {

using testing::IsEmpty;

constexpr std::int64_t two_to_32 = std::int64_t{1} << 32;

class Counters : public testing::Test {
 protected:
  void SetUp() override {
    host.add({.name = "mlx5_0", .pci_path = "0000:18:00.0", .interface = "fixture0"});
    nic = find_nic(host.nics, "mlx5_0", "");
  }
  void set(const std::string& file, std::int64_t value) const {
    host.sys.write("class/infiniband/mlx5_0/ports/1/" + file, std::to_string(value));
  }
  CounterValues read() const { return read_counters(host.sysfs(), nic, {true, true}); }
  static std::map<std::string, CounterRecord> by_name(const CounterHistory& history) {
    std::map<std::string, CounterRecord> rows;
    for (const auto& row : history.changes()) rows[row.name] = row;
    return rows;
  }

  FixtureHost host;
  ChosenNic nic;
};

TEST_F(Counters, WrapSaturateResetAndVanishWithoutAWrongNumber) {
  set("counters/port_xmit_data", 1000);
  set("counters/port_rcv_data", two_to_32 - 1000);
  set("counters/symbol_error", 65535);
  set("counters/link_downed", 3);
  set("counters/port_xmit_wait", 7);
  host.sys.write("class/infiniband/mlx5_0/ports/1/counters/port_rcv_errors", "N/A (no PMA)");
  set("hw_counters/lifespan", 10);
  set("hw_counters/out_of_sequence", two_to_32 - 5);
  set("hw_counters/np_cnp_sent", 900);
  set("hw_counters/RNR sent", 1);
  EXPECT_EQ(read().size(), 8);
  CounterHistory history(read());

  set("counters/port_xmit_data", 1250);
  set("counters/port_rcv_data", two_to_32 - 1);
  set("hw_counters/out_of_sequence", 5);
  set("hw_counters/np_cnp_sent", 2);
  host.sys.write("class/infiniband/mlx5_0/ports/1/counters/link_downed", "");
  EXPECT_EQ(history.advance(read()).size(), 4);
  for (const auto value : {two_to_32 - 1, std::int64_t{5}}) {
    set("hw_counters/out_of_sequence", value);
    history.advance(read());
  }

  const auto rows = by_name(history);
  EXPECT_EQ(rows.size(), 6);
  EXPECT_EQ(rows.at("port_xmit_data").change, 1000);
  EXPECT_EQ(rows.at("out_of_sequence").change, two_to_32 + 10);
  for (const char* name : {"port_rcv_data", "symbol_error", "np_cnp_sent", "link_downed"})
    EXPECT_EQ(rows.at(name).change, std::nullopt) << name;
  EXPECT_TRUE(rows.at("symbol_error").saturated && rows.at("port_rcv_data").saturated);
  EXPECT_EQ(history.bytes(nic, true, Direction::tx), 1000);
  EXPECT_EQ(history.bytes(nic, true, Direction::rx), std::nullopt);
}

TEST_F(Counters, AnAbsurdValueIsUnknown) {
  set("counters/port_xmit_data", 1);
  CounterHistory history(read());
  set("counters/port_xmit_data", INT64_MAX);
  history.advance(read());
  EXPECT_EQ(by_name(history).at("port_xmit_data").change, std::nullopt);

  set("hw_counters/lifespan", INT64_MAX);
  EXPECT_EQ(counter_cache_time(host.sysfs(), nic), 0);
  host.sys.write("stat", "cpu 9223372036854775807 1 1 1 1 1 1 1\ncpu0");
  EXPECT_FALSE(read_cpu_time(host.sysfs()));
  for (const char* file : {"speed", "mtu"})
    host.sys.write(std::string("class/net/fixture0/") + file, "4294967295");
  Interface interface { .name = "fixture0" };
  complete_from_sysfs(host.sysfs(), interface);
  EXPECT_EQ(interface.gbps, std::nullopt);
  EXPECT_EQ(interface.mtu, std::nullopt);
}

TEST_F(Counters, BytesComeFromWhatCanSeeTheTraffic) {
  set("counters/port_xmit_data", 0);
  set("hw_counters/ip4InOctets", 10);
  set("hw_counters/ip6InOctets", 10);
  host.sys.write("class/net/fixture0/statistics/tx_bytes", "0");
  CounterHistory history(read());
  set("hw_counters/ip4InOctets", 110);
  set("hw_counters/ip6InOctets", 30);
  host.sys.write("class/net/fixture0/statistics/tx_bytes", "50");
  history.advance(read());
  EXPECT_EQ(history.bytes(nic, true, Direction::tx), std::nullopt);
  EXPECT_EQ(history.bytes(nic, true, Direction::rx), 120);
  EXPECT_EQ(history.bytes(nic, false, Direction::tx), 50);
  EXPECT_EQ(history.bytes(nic, false, Direction::rx), std::nullopt);
  nic.interface->bond_members = 2;
  EXPECT_EQ(history.bytes(nic, true, Direction::rx), std::nullopt);
  nic.port->slot.is_virtual = true;
  EXPECT_EQ(history.bytes(nic, true, Direction::tx), 50);
  EXPECT_THAT(read_counters(host.sysfs(), nic, {}), IsEmpty());
}

TEST(CounterNames, MeanTheSameForEveryVendor) {
  const std::map<Meaning, Strings> hardware{
      {Meaning::ecn, {"np_ecn_marked_roce_packets", "rx_ecn_marked_pkts", "RxECNMrkd"}},
      {Meaning::cnp_sent, {"np_cnp_sent", "tx_cnp_pkts", "np_cnp_pkts", "cnpSent"}},
      {Meaning::sequence_error, {"packet_seq_err", "oos_drop_count", "rcvd_seq_err"}},
      {Meaning::retransmit,
       {"roce_adp_retrans", "to_retransmits", "RetransSegs", "completer_retry_err"}},
      {Meaning::rnr, {"out_of_buffer", "rnr_naks_rcvd", "RNR received", "send_rnr_err"}},
      {Meaning::other_error, {"req_cqe_error"}},
      {Meaning::none, {"rx_write_requests", "sent_pkts"}}};
  for (const auto& [meaning, names] : hardware) {
    for (const auto& name : names)
      EXPECT_EQ(meaning_of(CounterSource::hardware, name), meaning) << name;
  }
  EXPECT_EQ(meaning_of(CounterSource::ethtool, "rx_prio3_pause"), Meaning::pause_received);
  EXPECT_EQ(meaning_of(CounterSource::ethtool, "rx_out_of_buffer"), Meaning::nic_drop);
  EXPECT_EQ(meaning_of(CounterSource::ethtool, "rx_corrected_bits_phy"), Meaning::fec_corrected);
  EXPECT_TRUE(counts_one_queue("rx17_packets") && counts_one_queue("[3]: rx_ucast_bytes"));
  EXPECT_FALSE(counts_one_queue("rx_prio3_pause") || counts_one_queue("tx_queue_dropped"));
}

double efficiency(Transport transport, Operation op, std::int64_t size, Framing framing, int mtu) {
  return static_cast<double>(size) / bytes_on_wire(transport, {op, size}, framing, mtu);
}

TEST(Framing, GivesThePublishedEfficiencies) {
  const std::vector<std::pair<Framing, std::array<double, 3>>> wires{
      {{.infiniband = true}, {0.973, 0.987, 0.993}},
      {{}, {0.926, 0.962, 0.980}},
      {{.ipv6 = true}, {0.909, 0.953, 0.976}}};
  for (const auto& [framing, shares] : wires) {
    for (int step = 0; step < 3; ++step)
      EXPECT_NEAR(efficiency(Transport::rc, Operation::send, gibibyte, framing, 1024 << step),
                  shares[step], 0.0005);
  }
  // What iperf3 is known to get from gigabit Ethernet.
  EXPECT_NEAR(efficiency(Transport::tcp, Operation::send, 100, {}, 1500), 0.9415, 0.0001);
  EXPECT_NEAR(efficiency(Transport::tcp, Operation::send, 100, {}, 9000), 0.9900, 0.0001);
  EXPECT_NEAR(efficiency(Transport::udp, Operation::send, 1472, {}, 1500), 0.9571, 0.0001);
  // The smallest frame, and a datagram in two fragments.
  EXPECT_EQ(bytes_on_wire(Transport::udp, {Operation::send, 1}, {}, 1500), 84);
  EXPECT_EQ(bytes_on_wire(Transport::udp, {Operation::send, 2000}, {}, 1500), 2008 + 2 * 58);
  EXPECT_EQ(bytes_on_wire(Transport::uc, {Operation::write_imm, 1}, {}, 4096), 4 + 82 + 16 + 4);
  EXPECT_EQ(bytes_on_wire(Transport::rc, {Operation::read, 4097}, {}, 1024), 4100 + 5 * 82 + 8);
  EXPECT_EQ(bytes_on_wire(Transport::ud, {Operation::send, 64}, {.infiniband = true}, 4096),
            64 + 28 + 8);
}

/// One 100G RoCE NIC on each of four hosts.
std::vector<Endpoint> four_hosts() {
  std::vector<Endpoint> endpoints;
  endpoints.reserve(4);
  for (Rank rank = 0; rank < 4; ++rank) {
    endpoints.push_back({.rank = rank,
                         .host = fmt::format("n{}", rank),
                         .device = "mlx5_0",
                         .rdma_device = "mlx5_0",
                         .interface = "eth0",
                         .link_gbps = 100,
                         .mtu = 4096,
                         .gid_kind = "RoCE v2 IPv4",
                         .cable = "mlx5_0",
                         .interface_mtu = 9000});
  }
  return endpoints;
}

std::vector<CeilingRecord> incast(std::vector<Endpoint> endpoints, const WorkloadSettings& settings,
                                  const StatedLink& stated = {}) {
  expect_links(endpoints, stated);
  Ceiling ceiling(endpoints, settings);
  for (const Rank sender : {1, 2, 3}) ceiling.add_flow(sender, 0);
  return ceiling.records();
}

TEST(Ceilings, DataDirectIsNotLimitedByTheLinkToTheHost) {
  auto endpoints = four_hosts();
  for (auto& endpoint : endpoints) {
    endpoint.pcie_gbps = 50;
    endpoint.gpu_path = GpuPath::data_direct;
  }
  WorkloadSettings settings{.transport = Transport::rc, .size = mebibyte};
  const auto total = [&] { return incast(endpoints, settings).back().expected_gbps.value(); };
  const double through_the_host = 50. * 256 / 280;
  EXPECT_NEAR(total(), through_the_host, 0.05);
  settings.buffers.src_memory = Memory::gpu;
  EXPECT_NEAR(total(), through_the_host, 0.05);
  settings.buffers.dst_memory = Memory::gpu;
  EXPECT_NEAR(total(), 98.0, 0.05);
  settings.buffers.registration = Registration::peermem;
  EXPECT_NEAR(total(), through_the_host, 0.05);
}

TEST(Ceilings, FollowTheDataTheSmallerMtuAndWhatWasStated) {
  WorkloadSettings writes{.transport = Transport::rc, .size = mebibyte};
  auto endpoints = four_hosts();
  EXPECT_NEAR(incast(endpoints, writes).back().expected_gbps.value(), 98.0, 0.05);
  EXPECT_EQ(incast(endpoints, writes).back().direction, Direction::rx);
  EXPECT_EQ(incast(endpoints, {.transport = Transport::rc, .op = Operation::read, .size = 8})
                .back()
                .direction,
            Direction::tx);
  EXPECT_NEAR(incast(endpoints, writes, {200, 1500}).back().expected_gbps.value(), 185.2, 0.05);

  endpoints[0].mtu = 1024;
  EXPECT_NEAR(incast(endpoints, writes).back().negotiated_gbps.value(), 92.6, 0.05);
  EXPECT_NEAR(incast(endpoints, writes).back().expected_gbps.value(), 98.0, 0.05);
  writes.verbs.mtu = 2048;
  EXPECT_NEAR(incast(endpoints, writes).back().expected_gbps.value(), 96.15, 0.05);

  for (auto& endpoint : endpoints) endpoint.is_virtual = true;
  EXPECT_THAT(incast(endpoints, writes), IsEmpty());
  EXPECT_EQ(incast(endpoints, writes, {10}).back().negotiated_gbps, std::nullopt);
  EXPECT_NEAR(incast(endpoints, writes, {10}).back().expected_gbps.value(), 9.615, 0.005);
  writes.mix = {{{Operation::write, 1 << 20}}, {{Operation::read, 1 << 20}}};
  EXPECT_THAT(incast(endpoints, writes, {10}), IsEmpty());
}

TEST(ExpectedPortBytes, BlamesOnlyAPortThatCountedLessThanSurelyCrossedIt) {
  auto endpoints = four_hosts();
  endpoints[1].host = "n0";
  const auto flow = [](Rank src, Rank dst, std::int64_t sent, std::optional<std::int64_t> arrived) {
    return FlowRecord{.src = src, .dst = dst, .src_total_bytes = sent, .dst_total_bytes = arrived};
  };
  ExpectedPortBytes stats(endpoints);
  stats.add(flow(0, 1, 9000, std::nullopt), {.transport = Transport::rc});
  stats.add(flow(0, 2, 9000, std::nullopt), {.transport = Transport::uc});
  stats.add(flow(0, 2, 9000, 1000), {.transport = Transport::ud, .op = Operation::send});
  stats.add(flow(3, 1, 2000, std::nullopt), {.transport = Transport::rc, .op = Operation::read});
  std::vector<CountedBytes> counted(4);
  counted[0][1] = {3000, 0};
  counted[2][1] = {0, 100};
  const auto rows = stats.compare(counted);
  ASSERT_EQ(rows.size(), 3);
  EXPECT_EQ(rows[0].payload_bytes, 3000);

  HostEvidence evidence;
  for (const auto& row : rows) evidence.add(row);
  ASSERT_EQ(evidence.bypassed.size(), 1);
  const auto& [rank, traffic] = *evidence.bypassed.begin();
  EXPECT_EQ(endpoints[rank].host, "n2");
  EXPECT_EQ(traffic.direction, Direction::rx);
}

TEST(HostLoad, IsInCoresAndNullWhenTooShort) {
  const TemporaryFolder proc;
  const auto at = [&](const char* totals) {
    proc.write("stat", fmt::format("cpu  {} 0 0\ncpu0 1\ncpu1 1\ncpu2 1\ncpu3 1\nintr 5", totals));
    return read_cpu_time(Sysfs(proc / ""));
  };
  const auto start = at("100 0 100 100 0 0 0 0");
  const HostLoad load = load_between(start, at("180 20 150 300 20 5 20 5"));
  EXPECT_EQ(load.cores, 4);
  EXPECT_EQ(load.busy_cores, 1.75);
  EXPECT_EQ(load.interrupt_cores, 0.25);
  EXPECT_EQ(load_between(start, at("101 0 100 103 0 0 0 0")).busy_cores, std::nullopt);
  EXPECT_EQ(load_between(start, at("garbage")).cores, std::nullopt);
}

std::string attribute(int type, const std::string& body) {
  std::string bytes{static_cast<char>(body.size() + 4), 0, static_cast<char>(type), 0};
  return bytes + body + std::string((4 - body.size() % 4) % 4, '\0');
}

TEST(Environment, HasTheQosOfADcbAnswer) {
  const auto dscp = [](char code, char priority) { return attribute(1, {5, priority, code, 0}); };
  const auto answer = attribute(1, "eth0x") +
                      attribute(13, attribute(2, {8, 0x28}) +
                                        attribute(3, dscp(26, 3) + dscp(27, 3) + dscp(48, 6)));
  EXPECT_EQ(parse_dcb(answer),
            (StringMap{{"pfc", "3,5"}, {"trust", "dscp"}, {"dscp_priorities", "26-27:3 48:6"}}));
  EXPECT_EQ(parse_dcb(attribute(13, attribute(3, ""))).at("trust"), "pcp");
  EXPECT_THAT(parse_dcb(answer.substr(0, 20)), IsEmpty());
}

TEST(Routes, GiveTheGatewaysOfOneInterfaceHoweverTheyAreReached) {
  const auto by = [](char interface) { return attribute(RTA_OIF, {interface, 0, 0, 0}); };
  const auto gateway = [](char last) { return attribute(RTA_GATEWAY, {10, 0, 0, last}); };
  const auto hop = [](char interface, const std::string& body) {
    return std::string{static_cast<char>(body.size() + 8), 0, 0, 0, interface, 0, 0, 0} + body;
  };
  const auto srv6 = attribute(RTA_ENCAP, attribute(1, "")) + attribute(RTA_ENCAP_TYPE, {5, 0});
  const auto via_ipv6 =
      attribute(RTA_VIA, std::string{10, 0, '\xfe', '\x80'} + std::string(13, 0) + '\1');
  const auto multipath =
      attribute(RTA_MULTIPATH, hop(8, gateway(3)) + hop(7, "") + hop(7, srv6 + gateway(4)));
  std::vector<IpAddress> gateways;
  for (const auto& route : {by(7), gateway(1) + by(7), gateway(1) + by(7), gateway(9) + by(8),
                            gateway(2) + by(7) + srv6, via_ipv6 + by(7), multipath})
    add_gateways(route, 7, gateways);
  Strings texts;
  for (const IpAddress& each : gateways) texts.push_back(each.text());
  EXPECT_EQ(join(texts), "10.0.0.1, 10.0.0.2, fe80::1, 10.0.0.4");
}

TEST(Environment, IsReadAsTheKernelWritesItAndIsEmptyWhereMissing) {
  FixtureHost host;
  host.sys.write("class/infiniband/mlx5_0/tc/1/traffic_class", "Global tclass=106");
  host.add({.name = "mlx5_0",
            .pci_path = "0000:18:00.0",
            .pcie_speed = "16 GT/s",
            .interface = "fixture0"});
  host.sys.write("class/infiniband/mlx5_0/fw_ver", "28.39.1002");
  for (int priority = 0; priority < 8; ++priority)
    host.sys.write(fmt::format("class/net/fixture0/ecn/roce_rp/enable/{}", priority),
                   priority == 3 ? "1" : "0");
  host.sys.write("devices/pci0000:00/0000:18:00.0/msi_irqs/77", "msix");
  host.sys.write("proc/irq/77/smp_affinity_list", "4-5");
  host.sys.write("proc/cmdline", "root=UUID=1234 iommu=pt quiet");
  host.sys.write("proc/meminfo", "MemTotal:       2113407488 kB");
  host.sys.write("kernel/mm/transparent_hugepage/enabled", "always [madvise] never");
  const Sysfs proc(host.sys / "proc");
  StringMap facts;
  for (const auto& rows :
       {host_environment(host.sysfs(), proc),
        nic_environment(host.sysfs(), proc, find_nic(host.nics, "mlx5_0", ""))}) {
    for (const auto& row : rows) facts[row.name] = row.value;
  }
  EXPECT_THAT(facts, testing::IsSupersetOf(StringMap{{"firmware", "28.39.1002"},
                                                     {"traffic_class", "106"},
                                                     {"dcqcn_sender", "3"},
                                                     {"dcqcn_receiver", ""},
                                                     {"pcie_link", "16 GT/s x16"},
                                                     {"interrupt_cores", "4-5"},
                                                     {"kernel_tuning", "iommu=pt"},
                                                     {"memory", "2016GiB"},
                                                     {"transparent_huge_pages", "madvise"},
                                                     {"kernel", ""},
                                                     {"pfc", ""}}));
}

TEST(Environment, HasASlotThatTrainedDownAboveASwitch) {
  FixtureHost host;
  host.add({.name = "mlx5_0", .pci_path = "0000:00:01.0/0000:01:00.0/0000:02:00.0/0000:03:00.0"});
  host.set_link("0000:01:00.0", 32, 8);
  StringMap facts;
  for (const auto& row :
       nic_environment(host.sysfs(), host.sysfs(), find_nic(host.nics, "mlx5_0", "")))
    facts[row.name] = row.value;
  EXPECT_EQ(facts["pcie_link_above"], "32 GT/s x8");
}

TEST(Environment, NamesTheHostsThatDifferInWhatShouldAgree) {
  const auto endpoints = four_hosts();
  std::vector<EnvironmentRecord> facts;
  for (const Endpoint& its : endpoints) {
    facts.push_back({its.host, "", "kernel", its.rank == 0 ? "5.15" : "6.8", true});
    facts.push_back({its.host, "", "serial", its.host, false});
    facts.push_back({its.host, "", "bios", its.rank == 0 ? "" : "1.2", true});
    facts.push_back({its.host, its.device, "pfc", its.rank == 2 ? "off" : "3", true});
  }
  EXPECT_THAT(find_differences(facts, endpoints),
              ElementsAre("kernel differs: 5.15 on n0; elsewhere 6.8",
                          "pfc differs: off on n2:mlx5_0; elsewhere 3"));
}

}  // namespace
}  // namespace fabricmark::evidence_test
