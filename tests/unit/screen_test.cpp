// What a person reads: units, wrapping, findings, the table of cases and the verdict.

#include "output/conclusion_text.hpp"
#include "output/figures.hpp"
#include "output/report.hpp"
#include "output/standing_text.hpp"
#include "tests/unit/uneven_latencies.hpp"
#include "tests/unit/verdict_support.hpp"

namespace fabricmark::screen_test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::EndsWith;
using testing::Not;
using testing::StartsWith;

std::string printed_by(const std::function<void()>& print) {
  testing::internal::CaptureStdout();
  print();
  return testing::internal::GetCapturedStdout();
}

std::size_t widest_line(const std::string& text) {
  std::size_t widest = 0;
  for (const auto& line : split_lines(text)) {
    if (line.find("scontrol") == std::string::npos) widest = std::max(widest, columns_of(line));
  }
  return widest;
}

std::string on_one_line(const std::string& text) { return join(split_words(text), " "); }

std::string short_report(const SimulatedCluster& cluster, const Judgement& judgement) {
  HostClassifier classifier(cluster.header);
  classifier.add_case(*cluster.tally, judgement);
  return printed_by([&] {
    const auto report = text_report(stdout);
    report->begin(cluster.header);
    report->add_case(*cluster.tally, judgement);
    report->end(describe_run(classifier.judge_run({cluster.asked}, {}, true)));
  });
}

Finding slow_nic(const std::string& host, Direction direction, Proof proof) {
  return {.case_id = 0,
          .kind = FindingKind::slow,
          .host = host,
          .device = "mlx5_0",
          .direction = direction,
          .evidence = proof == Proof::none ? "a hint" : "the proof",
          .next_step = "look",
          .severity = Verdict::fail,
          .proof = proof};
}

std::string listed(const FindingList& findings) {
  return printed_by([&] { findings.print(Screen(stdout, {})); });
}

TEST(Figures, TakeTheUnitThatSuitsTheirSize) {
  EXPECT_EQ(format_gbps(0.04783), "47.8 Mb/s");
  EXPECT_EQ(format_gbps(391.24), "391.2 Gb/s");
  EXPECT_EQ(format_gbps(0.99996), "1.00 Gb/s");
  EXPECT_EQ(format_gbps(1.6e6), "1.60 Pb/s");
  EXPECT_EQ(format_gbps(0), "0 b/s");
  EXPECT_EQ(format_gbps(std::nullopt), "none");
  EXPECT_EQ(format_gbps_in_bytes(400), "50.0 GB/s");
  EXPECT_EQ(format_mops(0.000026), "26 op/s");
  EXPECT_EQ(format_mops(0.0408), "40.8 kop/s");
  EXPECT_EQ(format_micros(1.854), "1.85 us");
  EXPECT_EQ(format_micros(211987), "212.0 ms");
  EXPECT_EQ(format_share(0.02002), "2%");
  EXPECT_EQ(format_share(0.1), "10%");
  EXPECT_EQ(format_share(1e-7), "0.00001%");
  EXPECT_EQ(format_share(0.9999999), "99.99%");
}

TEST(Wrapping, KeepsCommandsAndCharactersWhole) {
  EXPECT_THAT(wrap_text("then run `a b c` now", 14), ElementsAre("then run", "`a b c` now"));
  EXPECT_THAT(wrap_text("gpu[1,3,5,7,9]", 9), ElementsAre("gpu[1,3,", "5,7,9]"));
  EXPECT_THAT(wrap_text("ééééé", 3), ElementsAre("ééé", "éé"));
}

TEST(Findings, AFaultIsPrintedOnceByItsBestEvidence) {
  FindingList findings;
  findings.add(slow_nic("a", Direction::both, Proof::none), "pairs");
  findings.add(slow_nic("a", Direction::rx, Proof::experiment), "uplinks");
  findings.add(slow_nic("a", Direction::rx, Proof::experiment), "uplinks");
  findings.add(slow_nic("b", Direction::rx, Proof::none), "pairs");
  EXPECT_THAT(split_lines(listed(findings)),
              ElementsAre("FAIL  a:mlx5_0 is slow (rx); seen in uplinks, pairs", "      the proof",
                          "      next: look; then run `fabricmark retest`",
                          "FAIL  b:mlx5_0 is slow (rx), suspected; seen in pairs", "      a hint",
                          "      next: look"));
}

TEST(Findings, AHundredOfOneKindAreAllNamedInAFewLines) {
  FindingList findings;
  for (int host = 100; host < 200; ++host)
    findings.add(slow_nic(fmt::format("gpu{}", host), Direction::rx, Proof::experiment));
  findings.add(slow_nic("odd", Direction::rx, Proof::none));
  const auto text = listed(findings);
  EXPECT_THAT(text, AllOf(StartsWith("FAIL  100 NICs are slow: gpu[100-199]:mlx5_0\n"),
                          HasSubstr("odd:mlx5_0 is slow (rx), suspected")));
  EXPECT_LE(split_lines(text).size(), 8);
}

TEST(VerdictLine, IsLastAndKeepsItsBasisHoweverLongTheReason) {
  const auto text = printed_by([] {
    print_verdict(Screen(stdout, {}), Verdict::fail, join(Strings(30, "reason")), "judged over rc");
  });
  EXPECT_THAT(text, AllOf(HasSubstr("reason, reason"), EndsWith("\nFAIL: judged over rc\n")));
  EXPECT_LE(widest_line(text), screen_width);
}

TEST(ShortReport, StaysReadableWithAHundredSlowNicsOfFourThousand) {
  SimulatedCluster cluster(512, 8, quick_pairs);
  const Judgement judgement = cluster.run(
      [](const Situation& flow) { return flow.to % 41 == 0 ? Fate{.speed = 0.5} : healthy; });
  ASSERT_GE(judgement.findings.size(), 100);
  const auto text = short_report(cluster, judgement);
  EXPECT_LE(split_lines(text).size(), 60) << text;
  EXPECT_LE(widest_line(text), screen_width) << text;
  EXPECT_THAT(on_one_line(text), AllOf(HasSubstr("should be at least 90% of what the links allow"),
                                       Not(HasSubstr("default_")), HasSubstr("FAIL 1 test")));
}

TEST(ShortReport, KeepsFailedFlowsAndMissedLimits) {
  SimulatedCluster cluster(4, 1, R"({"pattern": "ring", "min_gbps": 389.01})");
  const auto text = short_report(
      cluster, cluster.run([](const Situation& flow) { return flow.to == 1 ? cut_off : healthy; }));
  EXPECT_THAT(
      on_one_line(text),
      AllOf(HasSubstr("1 of 4 flows failed"), HasSubstr("gpu000:mlx5_0 -> gpu001:mlx5_0 stalled"),
            HasSubstr("min_gbps: each flow's rate should be at least 389.01 Gb/s"),
            HasSubstr("the worst was just under that")));
}

TEST(ShortReport, NamesABadRetestThatLedToNoFinding) {
  SimulatedCluster cluster(6, 1, full_pairs);
  const auto note = HasSubstr("-> gpu002:mlx5_0 was bad in a retest");
  EXPECT_THAT(short_report(cluster, cluster.run()), Not(note));
  int bad_retests = 1;
  const Judgement judgement = cluster.run([&](const Situation& flow) {
    const bool is_slow = flow.to == 2 && (flow.retest ? bad_retests-- > 0 : flow.from == 0);
    return is_slow ? Fate{.speed = 0.1} : healthy;
  });
  ASSERT_THAT(named(judgement), ElementsAre());
  EXPECT_THAT(short_report(cluster, judgement), note);
}

std::string report_of_latencies(Nanos span) {
  SimulatedCluster cluster(2, 1, R"({"pattern": "ring", "measure": "latency", "expect": "none"})");
  const Judgement judgement = cluster.run();
  add_uneven_latencies(cluster.tally.emplace(cluster.header, 0), span);
  return short_report(cluster, judgement);
}

TEST(ShortReport, SaysWhenThePercentilesMissASlowFlow) {
  EXPECT_THAT(report_of_latencies(300'000'000), HasSubstr("over twice the p99"));
  EXPECT_THAT(report_of_latencies(8000), Not(HasSubstr("over twice the p99")));
}

}  // namespace
}  // namespace fabricmark::screen_test
