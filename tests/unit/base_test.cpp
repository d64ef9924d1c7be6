#include "base/ip_address.hpp"
#include "base/ranges.hpp"
#include "base/units.hpp"
#include "base/wire.hpp"
#include "model/flow_records.hpp"
#include "support.hpp"

namespace fabricmark::base_test {
namespace {

TEST(Units, SizesAreBinary) {
  EXPECT_EQ(parse_bytes("64KiB"), 65536);
  EXPECT_EQ(parse_bytes(" 64 k "), 65536);
  EXPECT_EQ(parse_bytes("1.5MiB"), 1572864);
  EXPECT_EQ(parse_bytes("1e6"), 1000000);
  EXPECT_EQ(parse_bytes("2GiB"), 2147483648);
}

TEST(Units, DurationsAreSecondsUnlessStated) {
  EXPECT_EQ(parse_duration("10"), 10'000'000'000);
  EXPECT_EQ(parse_duration("0.3"), 300'000'000);
  EXPECT_EQ(parse_duration("500ms"), 500'000'000);
  EXPECT_EQ(parse_duration("1.1 min"), 66'000'000'000);
}

TEST(Units, WhatIsAmbiguousOrBrokenIsRefused) {
  EXPECT_THAT(complaint([] { parse_bytes("1MB"); }), HasSubstr("1000s or in 1024s"));
  for (const char* text : {"", "1,5", "1.5", "KiB", "nan", "inf", "1e30", "4 5", "0x10"}) {
    EXPECT_THROW(parse_bytes(text), InputError) << text;
  }
  for (const char* text : {"2.5", "9007199254740993", "0x20000000000001", "0x-1"}) {
    EXPECT_THROW(parse_count(text), InputError) << text;
  }
  EXPECT_EQ(parse_count("0x8001"), 32769);
}

TEST(Units, FiguresKeepFourDigitsAtAnyScale) {
  EXPECT_EQ(format_figure(392.149), "392.1");
  EXPECT_EQ(format_figure(0.0295812), "0.02958");
  EXPECT_EQ(format_figure(1638400.4), "1638400");
}

TEST(Ranges, ExpandAsSlurmDoes) {
  EXPECT_THAT(expand_names("gpu[08-10],login"), ElementsAre("gpu08", "gpu09", "gpu10", "login"));
  EXPECT_THAT(expand_names("mlx5_[0,3-4,11]"),
              ElementsAre("mlx5_0", "mlx5_3", "mlx5_4", "mlx5_11"));
  EXPECT_THAT(expand_names("r[1-2]n[9-10]"), ElementsAre("r1n9", "r1n10", "r2n9", "r2n10"));
}

TEST(Ranges, MistakesAreRefused) {
  for (const char* text : {"a[1-", "a]", "a[3-1]", "a[]", "a[x]", "a,,b", "a b", "a[1-999999999]",
                           "a[1-9999][1-9999]"}) {
    EXPECT_THROW(expand_names(text), InputError) << text;
  }
}

TEST(Ranges, Fold) {
  EXPECT_EQ(fold_names(expand_names("gpu[001-016,020],head")), "gpu[001-016,020],head");
  EXPECT_EQ(fold_names({"n10", "n9", "n8"}), "n[8-10]");
  EXPECT_EQ(fold_names(expand_names("gpu[1-3]-ib0")), "gpu[1-3]-ib0");
  EXPECT_EQ(fold_numbers({5, 0, 1, 2}), "0-2,5");
  EXPECT_EQ(fold_strided({0, 8, 16, 24, 32}), "0,8,...,32");
}

TEST(Text, SuggestsOnlyWhatIsNear) {
  EXPECT_EQ(suggest("rnig", {"ring", "bisection"}), "did you mean \"ring\"?");
  EXPECT_EQ(suggest("torus", {"ring", "bisection"}), "choose from ring, bisection");
  EXPECT_TRUE(natural_less("mlx5_2", "mlx5_10"));
}

TEST(Subnets, HoldTheirOwnAddressesOnly) {
  const auto subnet = parse_subnet("192.0.2.128/25");
  EXPECT_TRUE(subnet.contains(*parse_address("192.0.2.200")));
  EXPECT_FALSE(subnet.contains(*parse_address("192.0.2.100")));
  EXPECT_TRUE(parse_subnet("2001:db8::/32").contains(*parse_address("2001:db8:1::5")));
  EXPECT_THROW(parse_subnet("192.0.2.0/33"), InputError);
}

TEST(Wire, ATruncatedMessageIsAnError) {
  const auto bytes = pack(std::vector{FlowError{1, 0, 2, 3, "cause"}});
  EXPECT_EQ(unpack<std::vector<FlowError>>(bytes).at(0).cause, "cause");
  EXPECT_THROW(unpack<std::vector<FlowError>>(bytes.substr(0, bytes.size() - 1)), RunError);
}

}  // namespace
}  // namespace fabricmark::base_test
