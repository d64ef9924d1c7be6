#include <fmt/core.h>

#include "base/random.hpp"
#include "output/case_text.hpp"
#include "output/placement_table.hpp"
#include "output/rows.hpp"
#include "results/confidence.hpp"
#include "results/summary.hpp"
#include "store/result_reader.hpp"
#include "store/result_writer.hpp"
#include "support.hpp"
#include "verdict/loss_search.hpp"
#include "window/flow_outcome.hpp"

namespace fabricmark::results_test {
namespace {

constexpr std::int64_t one_gbps = 125'000'000;

/// Hosts h0 and h1, with two ranks each.
RunHeader header_for(Operation op = Operation::write) {
  RunHeader header{.cases = {{0, "t", "t", 1}}, .workloads = {{.name = "w", .op = op, .size = 0}}};
  for (Rank rank = 0; rank < 4; ++rank) {
    header.endpoints.push_back({.rank = rank,
                                .host = fmt::format("h{}", rank / 2),
                                .device = fmt::format("d{}", rank % 2)});
  }
  return header;
}

FlowRecord flow(Rank src, Rank dst, std::int64_t gbps, FlowStatus status = FlowStatus::ok) {
  return {.src = src,
          .dst = dst,
          .status = status,
          .bytes = gbps * one_gbps,
          .ops = gbps,
          .seconds = 1};
}

CaseTally tally_of(const RunHeader& header, const std::vector<std::vector<FlowRecord>>& windows) {
  CaseTally tally(header, 0);
  for (const auto& flows : windows) {
    for (const auto& each : flows) tally.add(each);
    tally.add(WindowRecord{.seconds = 1, .warmup_seconds = 0.1, .cooldown_seconds = 0.1});
  }
  return tally;
}

CaseVerdict verdict_on(const CaseTally& tally) {
  const CaseProblems doubts = find_problems(tally);
  return {0, verdict_of(doubts), reason_of_case({}, doubts, tally)};
}

TEST(Summary, AddsUpByFlowEndpointAndHostOverRepeats) {
  const auto header = header_for();
  const auto tally = tally_of(header, {{flow(0, 2, 1), flow(0, 3, 2), flow(1, 3, 8)},
                                       {flow(0, 2, 3), flow(0, 3, 2), flow(1, 3, 8)}});
  const auto& summary = tally.summary(tally.workloads()[0]);
  EXPECT_EQ(summary.gbps, 12);
  EXPECT_EQ(summary.flow_gbps.median, 2);
  EXPECT_EQ(summary.endpoint_tx_gbps.median, 6);
  EXPECT_EQ(summary.endpoint_rx_gbps.max, 10);
  EXPECT_EQ(summary.host_rx_gbps.min, 12);
  EXPECT_DOUBLE_EQ(*summary.fairness, 144.0 / (3 * 72));
  EXPECT_FALSE(summary.sums_both_directions);
  EXPECT_EQ(tally.workloads()[0].windows.back().gbps, 13);
}

TEST(Summary, RatesEndpointsAndHostsOverTheRoundsInWhichTheyTookPart) {
  const auto header = header_for();
  const auto tally = tally_of(header, {{flow(0, 2, 4)}, {flow(1, 3, 6)}, {flow(2, 0, 2)}});
  const auto& summary = tally.summary(tally.workloads()[0]);
  EXPECT_EQ(summary.endpoints[0].tx_gbps, 4);
  EXPECT_EQ(summary.hosts.at(0).tx_gbps, 5);
  EXPECT_DOUBLE_EQ(*summary.gbps, 4);
  EXPECT_FALSE(summary.sums_both_directions);
}

TEST(Summary, AHostKeepsWhatANicCarriedBeforeItFailed) {
  const auto header = header_for();
  const auto tally = tally_of(header, {{flow(0, 2, 4), flow(1, 3, 3, FlowStatus::stalled)}});
  const auto& summary = tally.summary(tally.workloads()[0]);
  EXPECT_EQ(summary.gbps, 7);
  EXPECT_EQ(summary.hosts.at(0).tx_gbps, 7);
  EXPECT_EQ(summary.hosts.at(1).rx_gbps, 7);
  EXPECT_EQ(summary.endpoints[1].tx_gbps, std::nullopt);
}

TEST(Summary, AMonthAt800GOnAThousandEndpointsOverflowsNothing) {
  constexpr int days = 31;
  constexpr int endpoints = 1000;
  constexpr std::int64_t bytes_a_day = 800 * one_gbps * 86400;
  RunHeader header = header_for();
  header.endpoints.resize(endpoints);
  std::vector<FlowRecord> day;
  day.reserve(endpoints);
  for (Rank src = 0; src < endpoints; ++src) {
    header.endpoints[src] = {.rank = src, .host = std::to_string(src)};
    day.push_back({.src = src,
                   .dst = (src + 1) % endpoints,
                   .bytes = bytes_a_day,
                   .ops = bytes_a_day / 8,
                   .src_bytes = bytes_a_day,
                   .seconds = 86400,
                   .sent_ops = bytes_a_day / 4,
                   .lost_ops = bytes_a_day / 8,
                   .checked_bytes = bytes_a_day});
  }
  const auto tally = tally_of(header, std::vector(days, day));
  const WorkloadTally& workload = tally.workloads()[0];
  const auto& summary = tally.summary(workload);
  EXPECT_EQ(summary.flow_gbps.min, 800);
  EXPECT_EQ(summary.gbps, 800 * endpoints);
  EXPECT_DOUBLE_EQ(*summary.sent_gbps, 800 * endpoints);
  const auto cells = row_of(summary).cells;
  const std::map<std::string, Cell> row(cells.begin(), cells.end());
  EXPECT_EQ(row.at("checked_bytes"), Cell(2.6784e20));
  EXPECT_EQ(row.at("loss"), Cell(0.5));
  EXPECT_TRUE(summary.network_drops == WideCount{bytes_a_day / 8} * days * endpoints);
}

TEST(Summary, IsTheStoredOneUnlessThatCoversOtherWindowsOrEndpoints) {
  const auto header = header_for();
  const auto gbps_beside_stored = [&](std::int64_t windows, std::size_t endpoints) {
    auto tally = tally_of(header, {{flow(0, 2, 4)}});
    WorkloadFigures stored;
    stored.windows = windows;
    stored.gbps = 7;
    tally.add(stored);
    for (std::size_t rank = 0; rank < endpoints; ++rank) tally.add(EndpointSummary{});
    return tally.summary(tally.workloads()[0]).gbps;
  };
  EXPECT_EQ(gbps_beside_stored(1, header.endpoints.size()), 7);
  EXPECT_EQ(gbps_beside_stored(2, header.endpoints.size()), 4);
  EXPECT_EQ(gbps_beside_stored(1, header.endpoints.size() - 1), 4);
}

TEST(Summary, SplitsAMixByTheWayOfItsData) {
  const auto header = header_for(Operation::mix);
  auto mixed = flow(0, 2, 5);
  mixed.reverse_bytes = 2 * one_gbps;
  const auto tally = tally_of(header, {{mixed}});
  const auto& summary = tally.summary(tally.workloads()[0]);
  EXPECT_EQ(summary.endpoints[0].tx_gbps, 3);
  EXPECT_EQ(summary.endpoints[0].rx_gbps, 2);
  EXPECT_TRUE(summary.sums_both_directions);
}

TEST(RateSearch, EndsWithinOnePercentBelowALinkEvenIfOverloadMakesItCollapse) {
  for (const double link : {0.01, 0.0972, 37.0}) {
    for (const double under_overload : {1.0, 0.3}) {
      std::vector<TrialRecord> trials;
      SearchStep step;
      for (; !step.is_result; step = next_step(trials)) {
        const double sent = step.load.gbps.value_or(40);
        trials.push_back({.offered_gbps = step.load.gbps,
                          .sent_gbps = sent,
                          .arrived_gbps = sent <= link ? sent : link * under_overload,
                          .outcome = sent <= link ? TrialOutcome::passed : TrialOutcome::lost});
      }
      EXPECT_THAT(*step.load.gbps / link, AllOf(testing::Le(1), testing::Ge(0.99)));
      EXPECT_EQ(result_of(trials).gbps(), step.load.gbps);
    }
  }
  EXPECT_EQ(result_of({{.sent_gbps = 40}}).limited_by, SearchLimit::generator);
}

TEST(RateSearch, AFlowThatFailedInATrialFailsTheCase) {
  const auto header = header_for();
  auto tally = tally_of(header, {{flow(0, 2, 1)}});
  tally.add(TrialRecord{.offered_gbps = 1});
  tally.add(TrialRecord{.offered_gbps = 2, .outcome = TrialOutcome::failed});
  EXPECT_EQ(verdict_on(tally).verdict, Verdict::fail);
  EXPECT_EQ(result_of(tally.trials()).limited_by, SearchLimit::failure);
}

TEST(LossSources, GiveTheNicOnlyWhatItsOwnPortCounted) {
  auto header = header_for();
  header.workloads[0].transport = Transport::udp;
  for (Endpoint& endpoint : header.endpoints) endpoint.interface = endpoint.device;
  header.counter_names = {{CounterSource::ethtool, "rx_out_of_buffer", Meaning::nic_drop, "0-3"}};
  auto lossy = flow(0, 2, 1);
  lossy.sent_ops = 1000;
  lossy.lost_ops = 100;
  lossy.socket_drops = 10;
  auto tally = tally_of(header, {{lossy}});
  EXPECT_EQ(summarise(tally, tally.workloads()[0], header).nic_drops, std::nullopt);
  for (const auto& [rank, name, change] :
       {std::tuple(2, "a", 30), std::tuple(2, "b", 25), std::tuple(3, "a", 500)}) {
    tally.add(CounterRecord{.rank = rank,
                            .source = CounterSource::ethtool,
                            .name = name,
                            .meaning = Meaning::nic_drop,
                            .change = change});
  }
  const auto sources = summarise(tally, tally.workloads()[0], header);
  EXPECT_EQ(std::tuple(*sources.socket_drops, *sources.nic_drops, *sources.network_drops),
            std::tuple(10, 30, 60));
}

TEST(Confidence, AgreesWithTheTableOfStudentsT) {
  for (const auto& [count, t] : std::map<int, double>{{2, 12.706}, {8, 2.365}, {30, 2.045}}) {
    std::vector<double> values(count / 2, 9);
    values.resize(count, 11);
    EXPECT_NEAR(*confidence_of(values).high - 10, t / std::sqrt(count - 1),
                0.002 * t / std::sqrt(count - 1));
  }
  EXPECT_FALSE(confidence_of({1}).mean);
  EXPECT_EQ(confidence_of({128, 128}, 1. / 128).high, 129);
}

TEST(FlowOutcome, FindsWhatNeitherEndOfALossyFlowCanSee) {
  const FlowParameters parameters{
      .length = 20 * second, .flow_timeout = 10 * second, .lossy = true};
  const FlowEndReport sender{
      .in_window = Counts{800, 100}, .total_ops = 100, .last_moved = 20 * second};
  FlowEndReport receiver{
      .in_window = Counts{720, 90}, .decides = true, .total_ops = 90, .last_moved = 20 * second};
  const auto flow = join_ends(sender, receiver, parameters).record;
  EXPECT_EQ(std::tuple(flow.status, flow.bytes, flow.lost_ops),
            std::tuple(FlowStatus::ok, 720, 10));
  receiver.last_moved = 3 * second;
  EXPECT_THAT(join_ends(sender, receiver, parameters).cause, HasSubstr("died after about 3.0 s"));
  const auto unseen = join_ends(sender, {.decides = true}, parameters).record;
  EXPECT_EQ(unseen.status, FlowStatus::unconfirmed);
  EXPECT_FALSE(unseen.bytes || unseen.gbps || unseen.lost_ops);
}

TEST(Summary, FollowsTheDataOfARead) {
  const auto header = header_for(Operation::read);
  const auto tally = tally_of(header, {{flow(0, 2, 5)}});
  const auto& summary = tally.summary(tally.workloads()[0]);
  EXPECT_EQ(summary.endpoints[0].rx_gbps, 5);
  EXPECT_EQ(summary.endpoints[0].tx_gbps, std::nullopt);
  EXPECT_THAT(summary.ranks_that_are(&EndpointSummary::resting), ElementsAre(1, 3));
}

TEST(Summary, IsNullAndNotZeroWhenNothingWorked) {
  const auto header = header_for();
  const auto tally = tally_of(header, {{flow(0, 2, 0, FlowStatus::stalled)}});
  const auto& summary = tally.summary(tally.workloads()[0]);
  EXPECT_EQ(summary.gbps, std::nullopt);
  EXPECT_FALSE(summary.flow_gbps.min);
}

TEST(Judge, WarnsOfATotalAboveTheLinkAndOfALateStart) {
  auto header = header_for();
  const std::vector flows{flow(0, 2, 6), flow(1, 2, 6)};
  EXPECT_EQ(verdict_on(tally_of(header, {flows})).verdict, Verdict::pass);
  header.endpoints[2].link_gbps = 10;
  EXPECT_THAT(verdict_on(tally_of(header, {flows})).reason,
              HasSubstr("faster than the link at ranks 2"));
  header.endpoints[2].is_virtual = true;
  auto tally = tally_of(header, {flows});
  tally.add(TimingRecord{.rank = 1, .last_start_us = 200'000});
  EXPECT_EQ(verdict_on(tally).reason,
            "rank 1 started 200.0 ms late, after the window had opened; raise warmup");
}

TEST(Judge, WarnsOfAStarvedFlowAnEventAndAnAbsentWorker) {
  const auto header = header_for();
  auto tally = tally_of(header, {{flow(0, 2, 6), flow(1, 2, 0, FlowStatus::starved)}});
  tally.add(EventRecord{.rank = 3, .event = "port error"});
  tally.add(TimingRecord{.rank = 1, .paused_us = 400'000});
  const auto verdict = verdict_on(tally);
  EXPECT_EQ(verdict.verdict, Verdict::warn);
  EXPECT_THAT(verdict.reason, AllOf(HasSubstr("1 flow of w completed nothing"),
                                    HasSubstr("h1:d1 reported \"port error\""),
                                    HasSubstr("rank 1 did not run for 400.0 ms")));
  const auto worse = tally_of(
      header, {{flow(0, 2, 0, FlowStatus::starved)}, {flow(0, 2, 0, FlowStatus::stalled)}});
  EXPECT_EQ(verdict_on(worse).verdict, Verdict::fail);
}

TEST(FlowOutcome, TakesTheDecidersCountAndFlagsIt) {
  const FlowEndReport sender{.in_window = Counts{9 * one_gbps, 9}};
  FlowEndReport receiver{
      .in_window = Counts{2 * one_gbps, 2}, .decides = true, .largest_completion = one_gbps / 50};
  EXPECT_EQ(join_ends(sender, receiver, {2 * second, std::nullopt}).record.gbps, 1);
  EXPECT_FALSE(join_ends(sender, receiver, {2 * second, 1}).record.coarse);
  EXPECT_TRUE(join_ends(sender, receiver, {2 * second, 0.9}).record.over_ceiling);
  receiver.rounding = one_gbps / 2;
  EXPECT_FALSE(join_ends(sender, receiver, {2 * second, 0.9}).record.over_ceiling);
  ++receiver.largest_completion;
  EXPECT_TRUE(join_ends(sender, receiver, {2 * second, 1}).record.coarse);
  receiver.in_window = Counts{};
  EXPECT_EQ(join_ends(sender, receiver, {2 * second, 1}).record.status, FlowStatus::starved);
  EXPECT_EQ(join_ends(sender, receiver, {2 * second, 1}).record.gbps, std::nullopt);
  EXPECT_EQ(join_ends(sender, {.status = FlowStatus::connect_failed}, {2 * second, 1}).record.bytes,
            std::nullopt);
}

TEST(PlacementTable, FoldsAThousandRanksAndShowsTheOddOne) {
  std::vector<Endpoint> endpoints(1024);
  for (Rank rank = 0; rank < 1024; ++rank) {
    endpoints[rank] = {.rank = rank,
                       .host = fmt::format("gpu{:03}", rank / 8 + 1),
                       .device = fmt::format("mlx5_{}", rank % 8),
                       .rail = rank % 8,
                       .link_layer = "InfiniBand",
                       .link_gbps = rank == 132 ? 200 : 400,
                       .cores = "0-13"};
  }
  const auto table = placement_table(endpoints);
  EXPECT_EQ(std::count(table.begin(), table.end(), '\n'), 10);
  EXPECT_THAT(table, AllOf(HasSubstr("0,8,...,1016"), HasSubstr("gpu[001-128]"),
                           HasSubstr("gpu[001-016,018-128]"),
                           testing::ContainsRegex("132 +gpu017 +mlx5_4 +4 +200G")));
}

std::int64_t bytes_written() {
  std::ifstream counters("/proc/self/io");
  std::string name;
  std::int64_t value = 0;
  while (counters >> name >> value && name != "wchar:") {
  }
  return value;
}

TEST(ResultFile, ShowsOnlyWhatWasCommittedAndAllOfIt) {
  const TemporaryFolder folder;
  const auto path = folder / "run.h5";
  ResultWriter writer(path, false, header_for(), [] {});
  for (int commit = 0; commit < 5; ++commit) {
    writer.append(std::vector(3000, flow(commit, 1, 2)));
    writer.append(std::vector{FlowError{.cause = fmt::format("cause {}", commit)}});
    // A copy, since HDF5 would share the writer's own view within one process.
    const TemporaryFolder elsewhere;
    std::filesystem::copy_file(path, elsewhere / "seen.h5");
    EXPECT_EQ(ResultReader(elsewhere / "seen.h5").read<FlowRecord>().size(), commit * 3000);
    writer.commit();
  }
  writer.finish();
  ResultReader reader(path);
  const auto flows = reader.read<FlowRecord>();
  ASSERT_EQ(flows.size(), 15000);
  for (std::size_t row = 0; row < flows.size(); ++row) ASSERT_EQ(flows[row].src, row / 3000);
  EXPECT_EQ(flows[0].gbps, std::nullopt);
  EXPECT_EQ(flows[0].dst_bytes, std::nullopt);
  EXPECT_EQ(reader.read<FlowError>().at(3).cause, "cause 3");
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder / ""), {}), 1);
  EXPECT_THAT(complaint([&] { ResultWriter(path, false, header_for(), [] {}); }),
              HasSubstr("--force"));
}

// Runs of nulls and zeros are not stored, and whole chunks reach the twin without being read.
TEST(ResultFile, KeepsEveryCellWhereverBlankRunsChunksAndCommitsEnd) {
  const TemporaryFolder folder;
  ResultWriter writer(folder / "run.h5", false, header_for(), [] {});
  Random random(1);
  std::vector<Sample> written;
  for (int piece = 0; piece < 120; ++piece) {
    const bool blank = random.below(2) == 0;
    std::vector<Sample> rows(random.below(3) == 0 ? 4096 * random.below(3) : random.below(9000));
    for (Sample& row : rows) {
      if (!blank) row = {.peer = random.below(4), .seconds = -0.0, .bytes = random.below(100)};
    }
    writer.append(rows);
    written.insert(written.end(), rows.begin(), rows.end());
    if (random.below(4) == 0) writer.commit();
  }
  writer.finish();
  const auto cells = [](const Sample& row) {
    return std::tuple(row.peer, std::signbit(row.seconds), row.bytes);
  };
  EXPECT_TRUE(std::ranges::equal(ResultReader(folder / "run.h5").read<Sample>(), written, {}, cells,
                                 cells));
}

TEST(ResultFile, NeitherTakesNorDestroysAFileThatReplacedIt) {
  const TemporaryFolder folder;
  ResultWriter writer(folder / "run.h5", false, header_for(), [] {});
  std::filesystem::rename(folder / "run.h5", folder / "moved.h5");
  folder.write("run.h5", "another run");
  for (int commit = 0; commit < 3; ++commit) {
    writer.append(std::vector{flow(commit, 3, 1)});
    writer.commit();
  }
  writer.finish();
  EXPECT_EQ(std::filesystem::file_size(folder / "run.h5"), 12);
  EXPECT_EQ(ResultReader(writer.path()).read<FlowRecord>().size(), 3);
}

TEST(ResultFile, SavingCostsOnlyTheNewRows) {
  const TemporaryFolder folder;
  ResultWriter writer(folder / "run.h5", false, header_for(), [] {});
  std::vector<Sample> samples(500'000);
  for (std::size_t row = 0; row < samples.size(); ++row)
    samples[row].bytes = static_cast<std::int64_t>(row * row * row * 2654435761U);
  std::int64_t cost = 0;
  for (int commit = 0; commit < 3; ++commit) {
    const auto before = bytes_written();
    writer.append(samples);
    writer.commit();
    cost = bytes_written() - before;
    samples.resize(10);
  }
  EXPECT_GT(cost, 0);
  EXPECT_LT(cost * 10, std::filesystem::file_size(folder / "run.h5"));
}

}  // namespace
}  // namespace fabricmark::results_test
