// What a NIC tells of its link. The messages follow Linux's net/ethtool/fec.c, and the modules'
// memory SFF-8472, SFF-8636 and CMIS.

#include "host/link_quality.hpp"

#include <fmt/core.h>

#include <set>

#include "tests/unit/support.hpp"

namespace fabricmark::link_quality_test {
namespace {

template <class... Numbers>
std::string bytes_of(Numbers... numbers) {
  return (std::string(reinterpret_cast<const char*>(&numbers), sizeof numbers) + ...);
}

std::string attribute(std::uint16_t type, const std::string& payload) {
  auto bytes = bytes_of(static_cast<std::uint16_t>(4 + payload.size()), type) + payload;
  return bytes.append(-bytes.size() % 4, '\0');
}

std::string nest(std::uint16_t type, const std::string& payload) {
  return attribute(0x8000 | type, payload);
}

std::string bin(std::uint32_t low, std::uint32_t high, const std::string& value) {
  return nest(5, attribute(2, bytes_of(low)) + attribute(3, bytes_of(high)) + attribute(4, value) +
                     attribute(5, bytes_of(1L, 2L)));
}

constexpr std::uint32_t fec_off = 49;
constexpr std::uint32_t reed_solomon = 50;

std::string fec_answer(std::uint32_t mode, const std::string& statistics) {
  return nest(1, attribute(1, bytes_of(7))) + attribute(3, "\1") + attribute(4, bytes_of(mode)) +
         nest(5, statistics);
}

TEST(FecStatistics, TheSumsAndEachBinAreRead) {
  const FecStatistics fec = parse_fec_statistics(fec_answer(
      reed_solomon, attribute(1, "") + attribute(2, bytes_of(30L, 10L, 20L)) +
                        attribute(3, bytes_of(4L)) + attribute(4, "") +
                        bin(0, 0, bytes_of(1L << 40)) + bin(1, 3, bytes_of(4'000'000'000U))));
  EXPECT_EQ(fec.corrected_blocks, 30);
  EXPECT_EQ(fec.uncorrectable_blocks, 4);
  EXPECT_EQ(fec.corrected_bits, std::nullopt);
  ASSERT_EQ(fec.histogram.size(), 2);
  EXPECT_EQ(fec.histogram[0].blocks, 1L << 40);
  EXPECT_THAT(fec.histogram[1], testing::FieldsAre(1, 3, 4'000'000'000));
}

TEST(FecStatistics, ZeroesMeanNothingWhileFecIsOff) {
  const auto answer = fec_answer(fec_off, attribute(3, bytes_of(0L)));
  EXPECT_EQ(parse_fec_statistics(answer).uncorrectable_blocks, std::nullopt);
}

TEST(FecStatistics, TheKernelUnderstandsTheRequests) {
  EXPECT_EQ(read_fec_statistics("lo").refusal, "the driver or kernel does not offer it");
  EXPECT_THAT(read_module_bytes("lo", {3, 128, 8}).refusal,
              testing::AnyOf("the driver or kernel does not offer it", "it takes CAP_NET_ADMIN"));
}

TEST(EthernetSample, AnOldKernelHasTheDriversOwnCounts) {
  const PortSample sample = ethernet_sample({{"rx_bits_phy", 1UL << 63},
                                             {"rx_corrected_bits_phy", 900},
                                             {"rx_pcs_symbol_err_phy", 5},
                                             {"rx_crc_errors_phy", 3},
                                             {"rx_symbol_err_phy", 2},
                                             {"link_down_events_phy", 1}},
                                            {.refusal = "no"});
  EXPECT_TRUE(sample.time_ns);
  EXPECT_EQ(sample.port.bits, 0x1p63);
  EXPECT_EQ(sample.port.corrected_bits, 900);
  EXPECT_EQ(sample.port.symbol_errors, 5);
  EXPECT_EQ(sample.port.bad_packets, 3);
  EXPECT_EQ(sample.port.link_downs, 1);
  EXPECT_EQ(sample.port.uncorrectable_blocks, std::nullopt);
  EXPECT_EQ(sample.port.unread, "FEC: no");
  EXPECT_FALSE(ethernet_sample({{"rx_packets", 9}}, {}).time_ns);
}

TEST(LinkQuality, AnInfinibandPortIsReadFromSysfs) {
  const TemporaryFolder sys;
  const std::string port = "class/infiniband/mlx5_0/ports/1/";
  sys.write(port + "state", "4: ACTIVE");
  sys.write(port + "rate", "400 Gb/sec (4X NDR)");
  sys.write(port + "counters/symbol_error", "7");
  sys.write(port + "counters/port_xmit_data", "10");
  sys.write(port + "counters/port_xmit_discards", "65535");
  const ChosenNic nic{.port = RdmaPort{.device = "mlx5_0", .slot = {.is_virtual = false}}};
  const auto read = [&] {
    return read_link_quality(Sysfs(sys / ""), nic, {true, true}).ports.at(0);
  };
  EXPECT_EQ(read().port.symbol_errors, 7);
  EXPECT_EQ(read().port.tx_bytes, 40);
  EXPECT_EQ(read().port.gbps, 400);
  EXPECT_EQ(read().port.lanes, 4);
  EXPECT_FALSE(read().is_saturated);
  sys.write(port + "counters/link_downed", "255");
  EXPECT_TRUE(read().is_saturated);
}

TEST(LinkQuality, AnEthernetPortThatCountsNothingSaysWhy) {
  const TemporaryFolder sys;
  sys.write("class/net/lo/carrier", "1");
  sys.write("class/net/lo/speed", "25000");
  ChosenNic nic{.interface = Interface{.name = "lo"}};
  EXPECT_TRUE(read_link_quality(Sysfs(sys / ""), nic, {true, true}).ports.empty());
  nic.interface->slot.is_virtual = false;
  const PortSample sample = read_link_quality(Sysfs(sys / ""), nic, {true, true}).ports.at(0);
  EXPECT_FALSE(sample.time_ns);
  EXPECT_EQ(sample.port.gbps, 25);
  EXPECT_THAT(sample.port.unread,
              AllOf(HasSubstr("counters: "), HasSubstr("FEC: "), HasSubstr("module: ")));
}

/// It notes every byte that is read, as bus address, page and offset.
struct Module {
  using Place = std::tuple<int, int, int>;
  std::map<Place, char> memory;
  std::set<Place> touched;

  void put(int page, int offset, std::initializer_list<int> bytes, int address = 0x50) {
    for (const int byte : bytes) memory[{address, page, offset++}] = static_cast<char>(byte);
  }
  void put_words(int page, int offset, std::initializer_list<int> words, int address = 0x50) {
    for (const int word : words)
      put(page, std::exchange(offset, offset + 2), {word >> 8, word}, address);
  }

  ModuleFigures read() {
    return read_module([&](const ModuleRange& range) {
      EXPECT_EQ(range.offset / 128, (range.offset + range.length - 1) / 128);
      EXPECT_TRUE(range.page == 0 || range.offset >= 128);
      ModuleBytes found;
      for (int at = range.offset; at < range.offset + range.length; ++at)
        found.bytes += memory[*touched.emplace(range.address, range.page, at).first];
      return found;
    });
  }
  bool has_touched(int page, int first, int last) const {
    return touched.lower_bound({0x50, page, first}) != touched.upper_bound({0x50, page, last});
  }
};

std::string figures_of(const ModuleRecord& row) {
  auto text = fmt::format("{} {} {:.1f}", name_of(row.quantity), row.lane.value_or(0), row.value);
  for (const auto limit : {row.low_alarm, row.low_warning, row.high_warning, row.high_alarm})
    text += limit ? fmt::format(" {:.0f}", *limit) : " -";
  return text;
}

// 80, -5, 70 and 0 degrees; 4, 0.05, 2 and 0.1 mW.
const std::initializer_list<int> heat_limits{0x5000, 0xfb00, 0x4600, 0};
const std::initializer_list<int> power_limits{40000, 500, 20000, 1000};

TEST(Module, AnSfpIsReadWithEitherCalibration) {
  Module sfp;
  sfp.put(0, 0, {0x03});
  sfp.put(0, 92, {0x68});
  sfp.put_words(0, 0, heat_limits, 0x51);
  sfp.put_words(0, 32, power_limits, 0x51);
  sfp.put_words(0, 96, {0x2380, 33000, 3000, 10000, 100}, 0x51);
  Strings rows;
  std::ranges::transform(sfp.read().rows, std::back_inserter(rows), figures_of);
  EXPECT_THAT(rows, ElementsAre("temperature 0 35.5 -5 0 70 80", "tx_power 1 0.0 - - - -",
                                "rx_power 1 -20.0 -13 -10 3 6"));
  // What is received is 0.5 x^2 + 5000, and what is sent 0.5 x - 4000.
  sfp.put(0, 92, {0x58});
  sfp.put_words(0, 56, {0, 0, 0, 0, 0x3f00, 0, 0, 0, 0x459c, 0x4000}, 0x51);
  sfp.put_words(0, 80, {0x0080, -4000, 0x0100, 256}, 0x51);
  const auto calibrated = sfp.read().rows;
  EXPECT_DOUBLE_EQ(calibrated.at(0).value, 36.5);
  EXPECT_DOUBLE_EQ(calibrated.at(1).value, -10);
  EXPECT_DOUBLE_EQ(calibrated.at(2).value, 0);
}

TEST(Module, AQsfpHasFourLanesAndKeepsItsFlags) {
  Module qsfp;
  qsfp.put(0, 0, {0x11});
  qsfp.put(0, 220, {0x0c});
  qsfp.put_words(0, 22, {0x2d00});
  qsfp.put_words(0, 34, {10000, 10000, 1000, 0});
  qsfp.put_words(0, 50, {20000, 10000, 10000, 10000});
  qsfp.put_words(3, 128, heat_limits);
  qsfp.put_words(3, 176, power_limits);
  qsfp.put_words(3, 192, {40000, 1000, 20000, 2000});
  const auto rows = qsfp.read().rows;
  ASSERT_EQ(rows.size(), 9);
  EXPECT_EQ(figures_of(rows[0]), "temperature 0 45.0 -5 0 70 80");
  EXPECT_EQ(figures_of(rows[1]), "tx_power 1 3.0 -10 -7 3 6");
  EXPECT_EQ(figures_of(rows[7]), "rx_power 3 -10.0 -13 -10 3 6");
  EXPECT_EQ(rows[8].value, -40);
  EXPECT_FALSE(qsfp.has_touched(0, 3, 21));
  qsfp.put(0, 2, {0x04});
  EXPECT_EQ(figures_of(qsfp.read().rows.at(0)), "temperature 0 45.0 - - - -");
  qsfp.put(0, 147, {0xa0});
  EXPECT_THAT(qsfp.read().refusal, HasSubstr("copper"));
}

TEST(Module, ACmisModuleGivesWhatItAdvertises) {
  Module osfp;
  osfp.put(0, 0, {0x19});
  osfp.put(1, 159, {0x03, 0x05});
  osfp.put_words(0, 14, {0x4800});
  osfp.put_words(2, 128, heat_limits);
  osfp.put_words(2, 192, power_limits);
  osfp.put_words(0x11, 186, {10000, 10000, 10000, 10000, 10000, 10000, 10000, 400});
  const auto rows = osfp.read().rows;
  ASSERT_EQ(rows.size(), 9);
  EXPECT_EQ(figures_of(rows[0]), "temperature 0 72.0 -5 0 70 80");
  EXPECT_EQ(figures_of(rows[8]), "rx_power 8 -14.0 -13 -10 3 6");
  EXPECT_FALSE(osfp.has_touched(0, 8, 11) || osfp.has_touched(0x11, 134, 153));
  osfp.put(0, 2, {0x80});
  EXPECT_THAT(osfp.read().refusal, HasSubstr("copper"));
}

TEST(Module, OneThatCannotBeReadSaysWhy) {
  EXPECT_EQ(Module().read().refusal, "its type 0x00 is not known");
  EXPECT_EQ(read_module([](auto&) { return ModuleBytes{"", "no"}; }).refusal, "no");
  EXPECT_EQ(read_module([](auto&) { return ModuleBytes{}; }).refusal, "its answer was cut short");
}

}  // namespace
}  // namespace fabricmark::link_quality_test
