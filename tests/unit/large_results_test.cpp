#include <bit>
#include <map>

#include "base/random.hpp"
#include "results/flow_rates.hpp"
#include "results/window_series.hpp"
#include "store/result_reader.hpp"
#include "store/result_writer.hpp"
#include "support.hpp"

namespace fabricmark::large_results_test {
namespace {

TEST(FlowTotals, KeepEveryBitInWhateverOrderTheyChange) {
  using Bits = std::array<char, sizeof(FlowTotal)>;
  Random random(1);
  FlowTotals flows;
  std::map<std::pair<Rank, Rank>, FlowTotal> truth;
  for (int change = 0; change < 4000; ++change) {
    // One initiator has more flows than are unpacked at a time, and some have none.
    const auto src = static_cast<Rank>(change / 100 % 2 == 0 ? 4 : 2 * random.below(9));
    const auto dst = static_cast<Rank>(random.below(700));
    FlowTotal& flow = flows.find_or_add(src, dst);
    flow.bytes += std::int64_t{random.below(1000)} << random.below(45);
    if (src == 2) flow.worst_gbps = static_cast<float>(flow.seconds += random.fraction());
    if (dst % 100 == 0) flow.status = FlowStatus::stalled;
    truth[{src, dst}] = flow;
  }
  ASSERT_EQ(flows.size(), truth.size());
  auto wanted = truth.begin();
  for (const FlowTotal& flow : flows)
    ASSERT_EQ(std::bit_cast<Bits>(flow), std::bit_cast<Bits>(wanted++->second));
  EXPECT_EQ(wanted, truth.end());
  EXPECT_EQ(flows.find(1, 0), nullptr);
  EXPECT_EQ(flows.find(99, 0), nullptr);
}

TEST(FlowRates, HaveTheMedianOfASortHoweverFewAreHeld) {
  Random random(1);
  for (int trial = 0; trial < 60; ++trial) {
    FlowTotals flows;
    std::vector<double> rates;
    for (Rank dst = 0; dst <= trial; ++dst) {
      FlowTotal& flow = flows.find_or_add(dst / 7, dst);
      // Rates are equal, close or far apart.
      flow.bytes = (std::int64_t{random.below(2)} << 40) + random.below(trial % 3 == 0 ? 2 : 1000);
      flow.seconds = 1;
      rates.push_back(*flow.gbps());
    }
    flows.find_or_add(0, 99).status = FlowStatus::stalled;
    std::ranges::sort(rates);
    for (const std::size_t held : {1, 5, 100}) {
      const Spread found = rates_of(flows, held).gbps;
      EXPECT_EQ(found.median, (rates[(rates.size() - 1) / 2] + rates[rates.size() / 2]) / 2);
      EXPECT_EQ(found.min, rates.front());
      EXPECT_EQ(found.max, rates.back());
    }
  }
}

void expect_all_rows_back() {
  WindowSeries<int> series;
  std::vector<int> truth;
  const auto add = [](WindowSeries<int>& to, std::vector<int>& plain, int first) {
    for (int row = first; row < first + 1024; ++row) {
      to.push_back(0);
      to.back() = plain.emplace_back(row);
    }
  };
  add(series, truth, 7);
  auto copy = series;
  auto truth_of_copy = truth;
  add(series, truth, 5000);
  add(copy, truth_of_copy, 9000);
  EXPECT_EQ(series.all(), truth);
  EXPECT_EQ(copy.all(), truth_of_copy);
  EXPECT_EQ(series.front(), 7);
}

TEST(WindowSeries, GivesEveryRowBackWithOrWithoutItsScratchFile) {
  expect_all_rows_back();
  const std::string usual = std::filesystem::temp_directory_path();
  const ScopeExit restore([&] { setenv("TMPDIR", usual.c_str(), 1); });
  setenv("TMPDIR", "/dev/null/none", 1);
  expect_all_rows_back();
}

// HDF5's own filters check and decode what we have encoded.
TEST(ResultFile, KeepsNoiseCountsAndConstantsOverSeveralBatches) {
  const TemporaryFolder folder;
  ResultWriter writer(folder / "run.h5", false, {}, [] {});
  Random random(1);
  std::vector<Sample> rows(2 * PendingRows::rows_per_batch);
  for (std::int32_t at = 0; Sample & row : rows) {
    row = {.window = 3, .rank = at++, .seconds = random.fraction(), .bytes = random.below(5)};
    if (at % 20000 == 0) row.peer = at;
  }
  writer.append(std::vector(rows.begin(), rows.begin() + 100));
  writer.commit();
  writer.append(std::vector(rows.begin() + 100, rows.end()));
  writer.commit();
  writer.finish();
  const auto cells = [](const Sample& row) {
    return std::tuple(row.window, row.rank, row.peer, row.seconds, row.bytes, row.ops);
  };
  EXPECT_TRUE(
      std::ranges::equal(ResultReader(folder / "run.h5").read<Sample>(), rows, {}, cells, cells));
}

}  // namespace
}  // namespace fabricmark::large_results_test
