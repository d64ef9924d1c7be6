#include "endpoint_tables.hpp"
#include "output/case_text.hpp"
#include "patterns/group_map.hpp"
#include "support.hpp"

namespace fabricmark::gpu_test {
namespace {

using testing::IsEmpty;

Workload on_gpus(Transport transport, Operation op, Grouping group = {}) {
  Workload workload = workload_of("ring");
  workload.settings.transport = transport;
  workload.settings.op = op;
  workload.settings.gpu.group = group;
  return workload;
}

TEST(Collectives, BusFactorsAreThoseOfNcclTests) {
  EXPECT_DOUBLE_EQ(bus_factor(Operation::all_reduce, 2), 1);
  EXPECT_DOUBLE_EQ(bus_factor(Operation::all_reduce, 8), 1.75);
  for (const auto op : {Operation::all_gather, Operation::reduce_scatter, Operation::all_to_all}) {
    EXPECT_DOUBLE_EQ(bus_factor(op, 8), 0.875);
    EXPECT_EQ(collective_size(op, 1000, 8), 896);
    EXPECT_EQ(collective_size(op, 127, 8), 0);
  }
  for (const auto op : {Operation::broadcast, Operation::reduce, Operation::send}) {
    EXPECT_DOUBLE_EQ(bus_factor(op, 8), 1);
    EXPECT_EQ(collective_size(op, 1000, 8), 1000);
  }
}

TEST(Groups, TakeOneRankOfEachGpu) {
  auto infos = infos_of(2, 4);
  for (EndpointInfo& info : infos) info.gpu = info.rail < 2 ? "a" : "b";
  const EndpointTable table(infos);
  const auto groups = [&](Grouping grouping) {
    const Workload workload = on_gpus(Transport::nccl, Operation::all_reduce, grouping);
    return GroupMap(table, workload).groups();
  };
  EXPECT_THAT(groups(Grouping::all), ElementsAre(Ranks{0, 2, 4, 6}));
  EXPECT_THAT(groups(Grouping::host), ElementsAre(Ranks{0, 2}, Ranks{4, 6}));
  EXPECT_THAT(groups(Grouping::rail), ElementsAre(Ranks{0, 4}, Ranks{2, 6}));

  Workload rooted = on_gpus(Transport::gpu_copy, Operation::gather);
  rooted.settings.pattern.root = "2";
  EXPECT_EQ(GroupMap(table, rooted).part_of(4).targets, Ranks{6});
  rooted.settings.pattern.root = "3";
  EXPECT_THAT(complaint([&] { return GroupMap(table, rooted).rounds(); }),
              HasSubstr("first rank on a GPU"));
}

TEST(Groups, TheRoundsOfCopiesMeetEveryPairOnceAndEachGpuOnceInARound) {
  const EndpointTable table(infos_of(2, 5));
  const Workload workload = on_gpus(Transport::gpu_copy, Operation::write);
  std::multiset<std::pair<Rank, Rank>> met;
  for (std::int64_t round = 0; round < rounds_of(table, workload); ++round) {
    const GroupMap map(table, workload, round);
    for (Rank rank = 0; rank < table.size(); ++rank) {
      const Rank target = map.part_of(rank).targets.at(0);
      EXPECT_EQ(map.part_of(target).sources, Ranks{rank});
      met.emplace(rank, target);
    }
  }
  for (Rank a = 0; a < table.size(); ++a) {
    for (Rank b = 0; b < table.size(); ++b)
      EXPECT_EQ(met.count({a, b}), a != b && a / 5 == b / 5 ? 1 : 0);
  }
}

TEST(GpuTally, FlowsThatTookTurnsOnALinkDoNotAddUpToMoreThanIt) {
  GpuTally tally;
  // Each moves 600 Gb over one link of 400 Gb/s, which they share 3:1 until the first is done.
  for (const auto& [rank, seconds] : {std::pair(0, 2.0), {1, 3.0}}) {
    CollectiveRecord row;
    row.rank = rank;
    row.receives = 1;
    row.seconds = seconds;
    row.algorithm_gbps = 600 / seconds;
    tally.add(row);
  }
  EXPECT_DOUBLE_EQ(*tally.close_window(), 400);
  EXPECT_DOUBLE_EQ(*tally.gbps(), 400);
}

TEST(GpuTally, AMeanOverWindowsIsAllBytesOverAllTime) {
  GpuTally tally;
  tally.add(CopyRecord{{.ops = 10, .seconds = 1}, 0, 0, 0, 0, 1, 80});
  tally.add(CopyRecord{{.ops = 15, .seconds = 3}, 1, 0, 0, 0, 1, 40});
  EXPECT_EQ(tally.copies().at(0).gbps, 25 * 8 / 4);
  tally.add(CopyRecord{{.status = FlowStatus::stalled}, 2, 0, 0, 0, 1});
  EXPECT_EQ(tally.copies().at(0).gbps, std::nullopt);
}

TEST(GpuJudge, NcclThatLeavesTheRdmaPortsIdleIsNoticedUnlessNvlinkJoinsTheHosts) {
  const auto doubts_at = [](std::optional<std::int64_t> counted_bytes, const std::string& domain) {
    RunHeader header;
    header.endpoints = {{.rank = 0, .host = "a", .pod = domain},
                        {.rank = 1, .host = "b", .pod = domain}};
    header.cases.emplace_back();
    header.workloads.push_back({.transport = Transport::nccl});
    CaseTally tally(header, 0);
    for (const Rank rank : {0, 1}) {
      tally.add(CollectiveRecord{{.total_ops = 100}, 0, 0, rank, 0, 2, mebibyte});
      tally.add(GpuUsage{.rank = rank, .rdma_tx_bytes = counted_bytes});
    }
    const CaseProblems doubts = find_problems(tally, false);
    EXPECT_NE(verdict_of(doubts), Verdict::fail);
    return reason_of_case({}, doubts, tally);
  };
  EXPECT_THAT(doubts_at(4096, ""), HasSubstr("took sockets"));
  EXPECT_THAT(doubts_at(100 * mebibyte, ""), IsEmpty());
  EXPECT_THAT(doubts_at(std::nullopt, ""), IsEmpty());
  EXPECT_THAT(doubts_at(4096, "one"), IsEmpty());
}

TEST(GpuJudge, CountsFailedAndStarvedStreamsOfEveryKind) {
  RunHeader header;
  header.endpoints = {{.rank = 0, .host = "a"}, {.rank = 1, .host = "b"}};
  header.cases.emplace_back();
  header.workloads.push_back({.workload = 0, .name = "reduce", .transport = Transport::nccl});
  header.workloads.push_back({.workload = 1, .name = "copy", .transport = Transport::gpu_copy});
  CaseTally tally(header, 0);
  tally.add(CollectiveRecord{{.status = FlowStatus::stalled}, 0, 0, 0, 0, 2, mebibyte});
  tally.add(CollectiveRecord{{.status = FlowStatus::starved}, 0, 0, 1, 0, 2, mebibyte});
  tally.add(CopyRecord{{.ops = 10, .seconds = 1}, 0, 1, 0, 0, 1, 80});
  tally.add(CopyRecord{{.status = FlowStatus::corrupt}, 0, 1, 1, 1, 0});
  tally.add(WindowRecord{.seconds = 1});

  EXPECT_FALSE(tally.workloads()[0].carried_data);
  EXPECT_TRUE(tally.workloads()[1].carried_data);
  EXPECT_EQ(reason_of_case({}, find_problems(tally), tally),
            "1 of 2 NCCL ranks failed; 1 of 2 copy streams failed; "
            "1 of 2 NCCL ranks of reduce completed nothing inside the window");
}

}  // namespace
}  // namespace fabricmark::gpu_test
