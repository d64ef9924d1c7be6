// What the simulator of the lab cannot answer. Attributes are laid out here by their byte offsets
// in the InfiniBand specification, and not by libibmad's names.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <map>
#include <tuple>

#include "discovery/mad/counter_reading.hpp"
#include "discovery/mad/node_search.hpp"
#include "discovery/mad/port_info.hpp"
#include "discovery/mad/switch_tables.hpp"
#include "fabric/infiniband/subnet_map.hpp"
#include "output/subnet_text.hpp"

namespace fabricmark::subnet_reading_test {

using testing::ElementsAre;
using testing::HasSubstr;

struct Value {
  int offset;
  int bytes;
  std::uint64_t value;
};

MadAnswer attribute(const std::vector<Value>& values) {
  MadAnswer answer{MadAnswer::Kind::given, 1};
  for (const auto& [offset, bytes, value] : values)
    for (int n = 0; n < bytes; ++n)
      answer.bytes[offset + n] |= static_cast<std::uint8_t>(value >> 8 * (bytes - 1 - n));
  return answer;
}

constexpr unsigned mellanox = 0x2c9;

MadAnswer switch_node_info(std::uint64_t guid, unsigned vendor = mellanox) {
  return attribute({{2, 1, 2}, {3, 1, 40}, {12, 8, guid}, {37, 3, vendor}});
}

/// An active port that supports and enables all up to 4x XDR, and has PortInfoExtended.
MadAnswer port_info(unsigned width, unsigned speed, unsigned extended,
                    unsigned second_extended = 0) {
  return attribute({{20, 4, 0xc000},
                    {29, 1, 0x13},
                    {30, 1, 0x13},
                    {31, 1, width},
                    {32, 1, 0x74},
                    {33, 1, 0x50},
                    {35, 1, speed << 4 | 7},
                    {56, 1, second_extended << 5 | 1 << 3 | 1},
                    {60, 2, 0x0802},
                    {62, 1, extended << 4 | 15},
                    {63, 1, 15}});
}

/// Answers from a table by LID, attribute and selector. All else is lost at once, or after its
/// timeout if `waits`.
struct TableChannel : MadChannel {
  std::map<std::tuple<int, unsigned, unsigned>, MadAnswer> answers;
  std::map<int, int> sent;
  int losses_first = 0;
  bool waits = false;
  std::multimap<Nanos, Arrival> pending;
  std::size_t most_pending = 0;
  MadAsker asker{*this, [] {}, monotonic_now() + 60 * second};

  std::size_t window() const override { return 8; }
  bool send(std::uint32_t id, const ib_portid_t& address, MadQuery query, Nanos timeout) override {
    const auto found = answers.find({address.lid, query.attribute, query.selector});
    const bool lost = ++sent[address.lid] <= losses_first || found == answers.end();
    pending.insert({monotonic_now() + (lost && waits ? timeout : 0),
                    {id, lost ? MadAnswer{} : found->second}});
    most_pending = std::max(most_pending, pending.size());
    return true;
  }
  std::optional<Arrival> receive(Nanos patience) override {
    if (pending.begin()->first <= monotonic_now()) return pending.extract(pending.begin()).mapped();
    sleep_for(patience);
    return std::nullopt;
  }
};

std::vector<NodeQueries> port_queries(int nodes, unsigned ports) {
  std::vector<NodeQueries> asked(nodes);
  for (int n = 0; n < nodes; ++n) {
    asked[n].address.lid = n + 1;
    for (unsigned port = 1; port <= ports; ++port) asked[n].queries.push_back({0x15, port});
  }
  return asked;
}

TEST(MadAsker, ALostQueryIsSentAgainAndADeadSwitchIsLeftAfterTwoPorts) {
  TableChannel channel;
  channel.losses_first = 2;
  for (unsigned port = 1; port <= 64; ++port)
    channel.answers[{1, 0x15, port}] = attribute({{0, 1, port}});
  const auto answers = channel.asker.ask(port_queries(2, 64));
  for (unsigned port = 1; port <= 64; ++port) {
    EXPECT_EQ(answers[0][port - 1].bytes[0], port);
    EXPECT_FALSE(answers[1][port - 1]);
  }
  EXPECT_EQ(channel.sent[1], 64 + 2);
  EXPECT_EQ(channel.sent[2], 2 * 3);
}

TEST(MadAsker, SilentNodesAreAwaitedTogetherWithPulsesAndUntilTheDeadline) {
  TableChannel channel;
  channel.waits = true;
  int pulses = 0;
  MadAsker asker(
      channel, [&] { ++pulses; }, monotonic_now() + 300 * millisecond);
  const auto answers = asker.ask(port_queries(100, 1));
  EXPECT_EQ(answers.size(), 100U);
  EXPECT_GT(channel.most_pending, channel.window());
  EXPECT_FALSE(channel.pending.empty());
  EXPECT_GT(pulses, 0);
}

TEST(PortInfo, NamesEachWidthAndSpeed) {
  const auto rate = [](const MadAnswer& info, const MadAnswer& vendor = {}) {
    const LinkRate link = PortInfo{info.data(), info.data(), vendor.data()}.rate();
    return std::to_string(link.lanes.value_or(0)) + "x" + link.speed;
  };
  EXPECT_EQ(rate(port_info(1, 1, 0)), "1xSDR");
  EXPECT_EQ(rate(port_info(8, 2, 0)), "12xDDR");
  EXPECT_EQ(rate(port_info(4, 4, 0)), "8xQDR");
  EXPECT_EQ(rate(port_info(2, 4, 0), attribute({{15, 1, 1}})), "4xFDR10");
  EXPECT_EQ(rate(port_info(2, 4, 1)), "4xFDR");
  EXPECT_EQ(rate(port_info(2, 4, 2)), "4xEDR");
  EXPECT_EQ(rate(port_info(16, 4, 4)), "2xHDR");
  EXPECT_EQ(rate(port_info(2, 1, 8)), "4xNDR");
  EXPECT_EQ(rate(port_info(2, 4, 8, 1)), "4xXDR");
  EXPECT_EQ(rate(port_info(2, 4, 8, 2)), "4x");
}

TEST(PortInfo, ExtendedSpeedsCountOnlyWithTheirCapabilityAndALink) {
  MadAnswer info = port_info(2, 4, 8, 1);
  const MadAnswer without_second = attribute({{20, 4, 0x4000}, {60, 2, 0x0800}});
  EXPECT_EQ((PortInfo{info.data(), without_second.data()}.rate().speed), "NDR");
  EXPECT_EQ((PortInfo{info.data(), MadAnswer{}.data()}.rate().speed), "QDR");
  info.bytes[33] = 0x20;
  EXPECT_FALSE((PortInfo{info.data(), info.data()}.rate().lanes));
}

TEST(PortInfo, TheEnabledRateIsTheBestOfBothEnds) {
  const MadAnswer one = port_info(1, 4, 2);
  MadAnswer other = one;
  const auto enabled = [&] {
    const LinkRate link = PortInfo{one.data(), one.data()}.rate_with({other.data(), other.data()});
    return std::to_string(*link.enabled_lanes) + "x" + link.enabled_speed;
  };
  EXPECT_EQ(enabled(), "4xXDR");
  other.bytes[29] = 0x11;
  other.bytes[56] = 0;
  other.bytes[63] = 7;
  EXPECT_EQ(enabled(), "2xHDR");
  other.bytes[63] = 30;
  EXPECT_EQ(enabled(), "2xQDR");
}

TEST(SwitchTables, RoutingIsUnknownUnlessTheSwitchCanSay) {
  TableChannel channel;
  std::vector<ReachedNode> switches(5, {{}, switch_node_info(1)});
  for (int n = 0; n < 5; ++n) switches[n].address.lid = n + 1;
  switches[4].info = switch_node_info(1, 0x1175);
  channel.answers[{1, 0xff20, 0}] = attribute({{0, 4, 0x0c00000f}});
  channel.answers[{2, 0xff20, 0}] = attribute({{0, 4, 0x0d00000e}});
  channel.answers[{3, 0xff20, 0}] = {MadAnswer::Kind::unsupported};
  using enum Routing;
  EXPECT_THAT(read_routing(channel.asker, switches),
              ElementsAre(adaptive, by_table, by_table, unknown, unknown));
  EXPECT_EQ(channel.sent[5], 0);
}

TEST(SwitchTables, AreComparedOnlyIfReadWholeFromTheSameSwitch) {
  TableChannel channel;
  FabricMap map;
  for (const int lid : {1, 2, 3, 4}) {
    const std::string name = "s" + std::to_string(lid);
    map.switches.push_back({.name = name, .id = guid_text(lid), .lid = lid});
    map.forwarding.push_back({name, 0, "1-63"});
    map.forwarding.push_back({name, 7, "64"});
    channel.answers[{lid, 0x11, 0}] = switch_node_info(lid);
    channel.answers[{lid, 0x12, 0}] = attribute({{6, 2, 65}});
    channel.answers[{lid, 0x19, 0}] = attribute({});
    // LID 65 leads to a port that the switch lacks, and LID 66 is above the top.
    channel.answers[{lid, 0x19, 1}] =
        attribute({{0, 1, lid == 2 ? 8U : 7U}, {1, 1, 41}, {2, 1, 7}});
  }
  channel.answers.erase({3, 0x19, 1});
  channel.answers[{4, 0x11, 0}] = switch_node_info(99);
  const auto reading = read_tables_again(channel.asker, map);
  EXPECT_THAT(reading.changed, ElementsAre("s2"));
  EXPECT_THAT(reading.unread, ElementsAre("s3", "s4"));
  ASSERT_EQ(reading.forwarding.size(), 4U);
  EXPECT_EQ(reading.forwarding[3].port, 8);
}

/// Port 3 of one switch, at 4x NDR.
struct SubnetPortCounters : testing::Test {
  TableChannel subnet;
  TableChannel performance;

  SubnetPortCounters() {
    subnet.answers[{1, 0x11, 0}] = switch_node_info(5);
    subnet.answers[{1, 0x15, 0}] = subnet.answers[{1, 0x15, 3}] = port_info(2, 4, 8);
    performance.answers[{1, 0x12, 3}] = attribute(
        {{4, 2, 0xffff}, {6, 1, 2}, {19, 1, 0xf3}, {24, 4, 0xffffffff}, {28, 4, 10}, {40, 4, 9}});
    performance.answers[{1, 0x1d, 3}] = attribute({{8, 8, 1ULL << 40},
                                                   {16, 8, ~0ULL},
                                                   {72, 8, 70000},
                                                   {80, 8, 300},
                                                   {88, 8, 301},
                                                   {96, 8, 302},
                                                   {104, 8, 303},
                                                   {120, 8, 304},
                                                   {144, 8, 305},
                                                   {152, 8, 306},
                                                   {168, 8, 307}});
    performance.answers[{1, 0x1f, 3}] = attribute({{44, 4, 1},
                                                   {56, 4, 2},
                                                   {60, 4, 100},
                                                   {92, 4, 0xffffffff},
                                                   {140, 4, 11},
                                                   {144, 4, 12},
                                                   {148, 4, 13}});
  }

  PortReading read(unsigned capabilities, unsigned second_capabilities = 0) {
    performance.answers[{1, 0x01, 0}] =
        attribute({{2, 2, capabilities}, {4, 4, second_capabilities << 5}});
    return read_counters_of({{"leaf", guid_text(5), 5, 1, {{3, "NDR"}}}}, subnet.asker,
                            performance.asker)
        .at(0);
  }
  PortCounts with_fec(unsigned mode) {
    subnet.answers[{1, 0x33, 3}] = attribute({{0, 4, 1}, {4, 2, mode}});
    return read(1 << 14).counts;
  }
};

TEST_F(SubnetPortCounters, NarrowOnesSaturateAndWhatIsNotCountedIsEmpty) {
  const PortReading port = read(0);
  EXPECT_EQ(port.gbps, 400);
  EXPECT_EQ(port.state, SubnetPortState::active);
  const PortCounts& counts = port.counts;
  EXPECT_TRUE(counts.symbol_errors->saturated && counts.integrity_errors->saturated &&
              counts.transmitted_bytes->saturated);
  EXPECT_FALSE(counts.link_recoveries->saturated || counts.buffer_overruns->saturated ||
               counts.received_bytes->saturated);
  EXPECT_EQ(counts.buffer_overruns->value, 3U);
  EXPECT_EQ(counts.received_bytes->value, 40U);
  EXPECT_FALSE(counts.transmit_wait || counts.fec_corrected_blocks);
}

TEST_F(SubnetPortCounters, WideOnesAreTakenWhereTheNodeHasThem) {
  EXPECT_EQ(read(1 << 10).counts.symbol_errors->value, 0xffffU);
  const PortCounts c = read(1 << 9 | 1 << 12, 2).counts;
  std::vector<std::uint64_t> values;
  for (const auto& count : {c.symbol_errors, c.link_recoveries, c.link_downed, c.receive_errors,
                            c.remote_physical_errors, c.transmit_discards, c.integrity_errors,
                            c.buffer_overruns, c.transmit_wait})
    values.push_back(count->saturated ? 0 : count->value);
  EXPECT_THAT(values, ElementsAre(70000, 300, 301, 302, 303, 304, 305, 306, 307));
  EXPECT_EQ(c.transmitted_bytes->value, 1ULL << 42);
  EXPECT_TRUE(c.received_bytes->saturated);
}

TEST_F(SubnetPortCounters, ANarrowOneNeverStandsInForALostWideOne) {
  performance.answers.erase({1, 0x1d, 3});
  EXPECT_FALSE(read(1 << 9).counts.received_bytes);
  const PortReading port = read(1 << 9, 2);
  EXPECT_FALSE(port.time || port.counts.symbol_errors);
}

TEST_F(SubnetPortCounters, FecIsReadInTheLayoutOfItsMode) {
  const PortCounts reed_solomon = with_fec(4);
  EXPECT_EQ(reed_solomon.fec_corrected_blocks->value, 11U);
  EXPECT_EQ(reed_solomon.fec_uncorrectable_blocks->value, 12U);
  EXPECT_EQ(reed_solomon.fec_corrected_symbols->value, 13U);
  const PortCounts fire_code = with_fec(1);
  EXPECT_EQ(fire_code.fec_corrected_blocks->value, 3U);
  EXPECT_TRUE(fire_code.fec_uncorrectable_blocks->saturated);
  EXPECT_FALSE(with_fec(0).fec_uncorrectable_blocks);
}

TEST_F(SubnetPortCounters, AnotherNodeAtTheLidIsNotRead) {
  subnet.answers[{1, 0x11, 0}] = switch_node_info(6);
  EXPECT_FALSE(read(0).time);
  EXPECT_TRUE(performance.sent.empty());
}

TEST(FoundNodes, APortIsSilentUnlessItIsDownOrItsFarEndAnswered) {
  ibnd_node_t leaf{};
  ibnd_node_t adapter{};
  std::array<ibnd_port_t, 7> ports{};
  for (auto& port : ports) {
    port.node = &leaf;
    std::copy_n(port_info(2, 4, 8).data(), sizeof port.info, port.info);
  }
  // Port 1 has the adapter, 2 is down, 3 leads to no answer, 4 is recovering, and 5 gave none.
  std::array<ibnd_port_t*, 6> of_leaf{&ports[0], &ports[1], &ports[2],
                                      &ports[3], &ports[4], nullptr};
  ports[1].remoteport = &ports[6];
  ports[6].node = &adapter;
  ports[6].guid = 0xabc;
  ports[2].info[32] = 0x71;
  ports[2].info[33] = 0x20;
  ports[4].info[33] = 0x60;
  leaf.guid = 1;
  leaf.type = IB_NODE_SWITCH;
  leaf.numports = 5;
  leaf.ports = of_leaf.data();
  leaf.nodedesc[0] = 'L';
  leaf.next = &adapter;
  adapter.type = IB_NODE_CA;
  ibnd_fabric_t fabric{};
  fabric.nodes = fabric.switches = &leaf;

  TableChannel channel;
  const auto silent = [&] {
    std::vector<int> numbers;
    for (const auto& port : map_found_nodes(fabric, channel.asker).silent)
      numbers.push_back(port.port);
    return numbers;
  };
  EXPECT_THAT(silent(), ElementsAre(1, 3, 4, 5));
  channel.answers[{0, 0x10, 0}] = attribute({{0, 1, 'n'}});
  EXPECT_THAT(silent(), ElementsAre(3, 4, 5));
  const SubnetDiscovery found = map_found_nodes(fabric, channel.asker);
  EXPECT_EQ(found.map.nics.at(0).description, "n");
  EXPECT_EQ(found.without_table.size(), 1U);
  EXPECT_THAT(found.port_guids, ElementsAre("0x0000000000000abc"));
}

TEST(SubnetText, GivesTheAdministratorsCommands) {
  EXPECT_THAT(subnet_remedy_text({SubnetObstacle::no_privilege, "mlx5_1", 2}),
              HasSubstr("(ibnetdiscover -C mlx5_1 -P 2; dump_fts -n -C mlx5_1 -P 2) > subnet.txt"));
  EXPECT_THAT(subnet_remedy_text({SubnetObstacle::no_answer, "a;b", 1}),
              HasSubstr("ibnetdiscover -C 'a;b' -P 1 -y M_KEY;"));
}

}  // namespace fabricmark::subnet_reading_test
