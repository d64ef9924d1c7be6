// The readers of traffic files, and the jobs that are generated.

#include <fmt/core.h>

#include <numeric>

#include "job/job_parts.hpp"
#include "job/make_job.hpp"
#include "job/traffic_file.hpp"
#include "job/triggers.hpp"
#include "scenario/scenario.hpp"
#include "tests/unit/endpoint_tables.hpp"
#include "tests/unit/support.hpp"

namespace fabricmark::job_files_test {
namespace {

Job read(const std::string& text, StartUnit unit = StartUnit::automatic) {
  return read_traffic({"f", text}, TrafficFormat::automatic, unit);
}

/// Gives each transfer as in "0>1 100B@5 after 2".
std::string listed(const Job& job) {
  Strings all;
  for (const Transfer& each : job.transfers)
    all.push_back(
        fmt::format("{}>{} {}B@{}{}", each.src, each.dst, each.bytes, each.start,
                    each.waits_for == no_trigger ? "" : fmt::format(" after {}", each.signals)));
  return join(all);
}

Job generated(int hosts, int rails, const std::string& settings, const std::string& text = "",
              Nanos duration = 0) {
  const EndpointTable table(infos_of(hosts, rails));
  const Scenario scenario = load_scenario({"s.json", "{" + settings + "}", {}}, Transport::rc);
  Job job = make_job({.table = table,
                      .workload = scenario.cases.at(0).workloads.at(0),
                      .text = text,
                      .duration = duration,
                      .link_gbps = std::vector(table.size(), std::optional(100.0))});
  EXPECT_FALSE(find_stuck_transfer(job));
  return job;
}

TEST(TrafficFiles, AMultishotReleasesOneAtATimeAndABarrierAll) {
  const std::string matrix =
      "# made by hand\nNodes 8\nConnections 5\nTriggers 2\n"
      "0->1 id 1 start 3000 size 10 send_done_trigger 7 recv_done_trigger 9\n"
      "1->2 id 2 trigger 7 size 20 send_done_trigger 7 prio 3\n"
      "2->3 id 3 trigger 7 size 30 send_done_trigger 9\n"
      "3->4\tid 4 trigger 9 size 40 \n4->5 id 5 trigger 9 size 50\n"
      "trigger id 7 multishot\ntrigger id 9 barrier count 2";
  const Job job = read(matrix);
  EXPECT_EQ(
      listed(job),
      "0>1 10B@3, 1>2 20B@0 after 1, 2>3 30B@0 after 2, 3>4 40B@0 after 2, 4>5 50B@0 after 2");
  EXPECT_EQ(job.nodes, 8);
  EXPECT_THAT(job.notes,
              ElementsAre(HasSubstr("start is read in ps"), HasSubstr("\"prio\" has no effect")));
  EXPECT_EQ(read(matrix, StartUnit::us).transfers[0].start, 3 * millisecond);
}

TEST(TrafficFiles, AFlowListCountsFromItsFirstStart) {
  const Job job = read("2 \n3 1 3 100 5000 2.000000100\n0 2 3 100 70 2.5\n");
  EXPECT_EQ(listed(job), "3>1 5000B@0, 0>2 70B@499999900");
  EXPECT_THAT(job.notes, ElementsAre(HasSubstr("times count from the first start")));
}

TEST(TrafficFiles, ATableIsTheSameHoweverItWasSaved) {
  for (const char* text :
       {"src,dst,bytes,start_us,id,after\n0,1,2048,1.5,1,\n1,2,5,0,,1\n",
        "My flows;;;\n\n\"To\";\"From\";\"Size\";\"Start "
        "(ns)\";\"ID\";\"After\"\n1;0;2KiB;1500;a;\n2;1;5;;;a\n;;;\n",
        ",src,dst,bytes,start,id,after\n0,0,1,2.048E+03,1.5,1,\n1,1,2,5.0,0.0,2,1.0\n",
        "src\tdst\tbytes\tstart\tid\tafter\n0\t1\t2048\t1500ns\tx\n1\t2\t5\t\t\tx"})
    EXPECT_EQ(listed(read(text)), "0>1 2048B@1500, 1>2 5B@0 after 1") << text;
}

TEST(TrafficFiles, ATableSaysWhichUnitItTookAndWhatItLeftOut) {
  const Job job = read("src;dst;Size Bytes;start;depends on\n0;1;5;2,5;x");
  EXPECT_EQ(listed(job), "0>1 5B@2500");
  EXPECT_THAT(job.notes, ElementsAre(HasSubstr("start is read in us"),
                                     testing::EndsWith("no effect: depends on")));
}

TEST(TrafficFiles, AMatrixMayHaveLabels) {
  for (const char* text :
       {"0,5,0\n7,0,0\n0,9,0", "0,5,0,\n7,0,0,\n0,9,0,", ",5,\n7,,\n,9,0", "0 5 0\n7 4 0\n0 9 0\n",
        ",0,1,2\n0,0,5,0\n1,7,0,0\n2,0,9,0", "0,1,2\n0,5,0\n7,0,0\n0,9,0",
        "from;a;b;c\na;-;5;0\nb;7;-;0\nc;0;9;-", "a,0,5,0\nb,7,0,0\nc,0,9,0"})
    EXPECT_EQ(listed(read(text)), "0>1 5B@0, 1>0 7B@0, 2>1 9B@0") << text;
}

TEST(TrafficFiles, LinesKeepTheirNumbersInALongTable) {
  std::string text = "src,dst,bytes\n";
  for (int row = 0; row < 10000; ++row) text += "0,1,5\n";
  EXPECT_EQ(read(text).transfers.back().origin, 10001);
  EXPECT_THAT(complaint([&] { read(text + "\n0,x,5"); }),
              HasSubstr("f:10003: \"x\" is not a node"));
}

TEST(TrafficFiles, AMistakeIsRefusedWithItsLine) {
  const std::string waits = "0->1 trigger 1 size 1";
  for (const auto& [text, words] : std::vector<std::pair<std::string, std::string>>{
           {"Nodes 2\nConnections 2\n0->1 start 0 size 1",
            "f:2: Connections is 2, but the file has 1"},
           {"Nodes 2\nTriggers 1\n0->1 start 0 size 1", "f:2: Triggers is 1"},
           {"Nodes 2\n0->2 start 0 size 1", "f:2: there is no node 2"},
           {"Nodes 2\n1->1 start 0 size 1", "f:2: node 1 sends to itself"},
           {"Nodes 2\n0->1 start 0 size 0", "f:2: the transfer has no size"},
           {"Nodes 2\n0->1 start -1 size 1", "f:2: a start of \"-1\" ps is out of range"},
           {"Nodes 2\n0->1 start 0 sise 1", "f:2: unknown word \"sise\"; did you mean \"size\""},
           {"Nodes 2\n0->1 start 0 size", "f:2: \"size\" has no value"},
           {"Nodes 2\n0->1 size 1", "f:2: the transfer has neither"},
           {"Nodes 2\n" + waits, "f:2: trigger 1 is unknown"},
           {waits + "\ntrigger id 1 oneshot", "f:1: the transfer would never start"},
           {waits + "\ntrigger id 1 barrier", "f:2: the trigger is incomplete"},
           {"0->1 trigger 2 size 1\n" + waits + " send_done_trigger 2\n" +
                "1->0 trigger 2 size 1 recv_done_trigger 1\ntrigger id 1 oneshot\ntrigger id 2 "
                "oneshot",
            "f:2: the transfer waits for itself, by way of line 3"},
           {"3\n0 1 3 100 5 2", "f:1: the count is 3, but the file has 1 flow"},
           {"1\n0 1 3 100 5", "f:2: the line has 5 words"},
           {"src,dst,bytes,after\n0,1,5,a", "f:2: no row has the id"},
           {"src,dst,bytes,id,after\n0,1,5,a,a", "f:2: the transfer waits for itself, so"},
           {"src,dst,bytes\n0,1,1.5", "f:2: \"1.5\" is not a whole amount"},
           {"src,dst,bytes\n0,1,\"1,000\"", "f:2: \"1,000\" has a comma"},
           {"0,1,5\n1,0,5", "f:1: the file is neither a square matrix"},
           {",a,b\nb,0,1\na,1,0", "f:1: the columns' labels differ"},
           {"src,dst,bytes\n0,1,5\n#REF!,1,5", "f:3: the row begins with a spreadsheet's error"},
           {"src;dst;bytes;start\n0;1;5;1,500", "f:2: \"1,500\" has a comma"},
           {"src,dst,bytes,start_s,start_us\n0,1,5,1,2", "f:2: the row has a start in two columns"},
           {"Nodes 2\n0->1 start 0 size 1 size 2", "f:2: \"size\" is given twice"},
           {"\\\n", "f: has no transfer"},
           {"src,dst,bytes\n", "f: has no transfer"},
           {"", "f: has no transfer"}})
    EXPECT_THAT(complaint([&, &file = text] { read(file); }), HasSubstr(words));
}

TEST(TrafficFiles, NodesAreTheSelectedEndpoints) {
  const std::string flows = "src,dst,bytes\n0,2,5";
  EXPECT_EQ(listed(generated(3, 2, R"("traffic": "f", "from": "*:d1")", flows)), "1>5 5B@0");
  EXPECT_THAT(complaint([&] { generated(2, 2, R"("traffic": "f", "from": "*:d1")", flows); }),
              HasSubstr("f:2: the file needs 3 nodes, but the run has 2 endpoints"));
}

/// The distribution has a long tail, and a fifth of its transfers have one size.
constexpr const char* sizes = "0 0\n1000 30\n1000 50\n100000 90\n30000000 100\n";
double share_up_to(double bytes) {
  if (bytes < 1000) return 0.3 * bytes / 1000;
  return bytes < 1e5 ? 0.5 + 0.4 * (bytes - 1e3) / 99e3 : 0.9 + 0.1 * (bytes - 1e5) / 29.9e6;
}

TEST(GeneratedJobs, DrawnTransfersFollowTheDistributionAtTheLoad) {
  for (const int seed : {1, 2, 3}) {
    const Job job = generated(
        8, 1,
        fmt::format(R"("job": "flow_sizes", "flow_sizes": "f", "load": "40%", "seed": {})", seed),
        sizes, 100 * millisecond);
    const auto count = static_cast<double>(job.transfers.size());
    // Kolmogorov and Smirnov's test at 1%, of the first half in time, and of the gaps.
    const auto distance = [](std::vector<double> values, const auto& share_of) {
      std::ranges::sort(values);
      double worst = 0;
      for (const double value : values) {
        const auto below =
            static_cast<double>(std::ranges::upper_bound(values, value) - values.begin());
        worst =
            std::max(worst, std::abs(below / static_cast<double>(values.size()) - share_of(value)));
      }
      return worst * std::sqrt(values.size());
    };
    std::vector<double> early;
    std::vector<double> gaps;
    double bytes = 0;
    Nanos last = 0;
    for (const Transfer& each : job.transfers) {
      if (each.start < 50 * millisecond) early.push_back(static_cast<double>(each.bytes));
      gaps.push_back(to_seconds(each.start - std::exchange(last, each.start)));
      bytes += static_cast<double>(each.bytes);
      ASSERT_NE(each.src, each.dst);
    }
    EXPECT_LT(distance(early, share_up_to), 1.63);
    EXPECT_LT(distance(gaps, [&](double gap) { return 1 - std::exp(-gap * count / 0.1); }), 1.63);
    EXPECT_NEAR(bytes * 8 / (8 * 100e9 * 0.1), 0.4, 0.4 * 0.002);
  }
}

TEST(GeneratedJobs, ADistributionMayEndAtOneOrAHundredButNowhereElse) {
  const auto draw = [](const std::string& text) {
    return listed(
        generated(2, 1, R"("job": "flow_sizes", "flow_sizes": "f")", text, 10 * microsecond));
  };
  EXPECT_EQ(draw("100 0\n900 50\n5000 100"), draw("bytes,cdf\n100,0\n900,0.5\n5e3,1\n"));
  EXPECT_THAT(complaint([&] { draw("100 0\n900 50"); }), HasSubstr("f:2: the shares end at 50"));
  EXPECT_THAT(complaint([&] { draw("100 60\n900 50"); }),
              HasSubstr("f:2: the size or the share is below"));
}

std::vector<std::int64_t> bytes_by(const Job& job, Rank Transfer::*end, Rank ranks) {
  std::vector<std::int64_t> bytes(ranks);
  for (const Transfer& each : job.transfers) bytes[each.*end] += each.bytes;
  return bytes;
}

TEST(GeneratedJobs, ARingAllReduceStaysOnItsRailAndNeedsNoNotices) {
  const Job job =
      generated(4, 2, R"("job": "training", "size": 4000, "steps": 3, "compute": "1ms")");
  // Each rank sends 2 (n - 1) / n of the buffer in a step.
  EXPECT_THAT(bytes_by(job, &Transfer::src, 8), testing::Each(3 * 6000));
  for (const Transfer& each : job.transfers) EXPECT_EQ(each.dst, (each.src + 2) % 8);
  EXPECT_EQ(std::ranges::count(job.transfers, millisecond, &Transfer::start), 3 * 8);
  for (const JobPart& part : divide_job(job, 8)) EXPECT_TRUE(part.notice_targets.empty());
}

TEST(GeneratedJobs, EvenExpertsGetTheDraftsBytesAndSkewedOnesTheSameTokens) {
  const std::string layer = R"("job": "moe", "tokens": 128, "experts": 256)";
  const Job even = generated(16, 1, layer);
  ASSERT_EQ(even.transfers.size(), 2 * 16 * 15);
  // This is tokens x k x hidden x bytes / ranks.
  for (const Transfer& each : even.transfers)
    EXPECT_EQ(each.bytes, 128 * 8 * 7168 / 16 * (each.waits_for == no_trigger ? 1 : 2));
  const Job skewed = generated(16, 1, layer + R"(, "skew": 1.5)");
  Job dispatch = skewed;
  std::erase_if(dispatch.transfers,
                [](const Transfer& each) { return each.waits_for != no_trigger; });
  const auto received = bytes_by(dispatch, &Transfer::dst, 16);
  EXPECT_GT(std::ranges::max(received), 3 * std::ranges::min(received));
  EXPECT_NEAR(std::accumulate(received.begin(), received.end(), 0.0), 15 * 128 * 8 * 7168,
              16 * 7168);
  EXPECT_EQ(listed(skewed), listed(generated(16, 1, layer + R"(, "skew": 1.5)")));
  EXPECT_NE(listed(skewed), listed(generated(16, 1, layer + R"(, "skew": 1.5, "seed": 9)")));
}

TEST(GeneratedJobs, TooManyTransfersAreRefusedBeforeTheyAreMade) {
  EXPECT_THAT(complaint([] { generated(1000, 1, R"("job": "training", "steps": 1000)"); }),
              HasSubstr("would make 1998000000 transfers"));
}

}  // namespace
}  // namespace fabricmark::job_files_test
