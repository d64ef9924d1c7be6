// A job's figures, limits and text, from made-up transfers whose arithmetic is done by hand.

#include <nlohmann/json.hpp>

#include "output/report.hpp"
#include "results/job_window.hpp"
#include "tests/unit/verdict_support.hpp"

namespace fabricmark::job_figures_test {
namespace {

using testing::Not;

/// At 8 Gb/s, this takes a millisecond.
constexpr std::int64_t megabyte = 1'000'000;

TransferRecord took(Rank src, Rank dst, std::int64_t bytes, double due_ms, double ms,
                    std::optional<TransferId> released_by = {}) {
  return {.src = src,
          .dst = dst,
          .bytes = bytes,
          .released_by = released_by,
          .due_seconds = due_ms / 1e3,
          .late_us = 0,
          .completion_us = ms * 1e3,
          .moved_bytes = bytes,
          .base_rtt_us = 0};
}

TransferRecord cut_short(TransferRecord row) {
  row.status = TransferStatus::unfinished;
  row.moved_bytes = 0;
  return row;
}

/// No rank reports such a transfer.
TransferRecord unreported(Rank src, Rank dst, std::int64_t bytes) {
  return {.src = src, .dst = dst, .bytes = bytes, .status = TransferStatus::not_started};
}

/// A job on four hosts. Its second case is the first again, beside congestors.
class JobRun {
 public:
  explicit JobRun(double gbps = 8) : ceilings_(PortCeilings::uniform(4, gbps)) {
    for (Endpoint& each : header.endpoints) each.expected_gbps = gbps;
    header.cases = {{0, "alone", "test", 1}, {1, "loaded", "test", 1}};
    header.cases[1].baseline = 0;
    for (const std::int32_t id : {0, 1}) {
      header.workloads.push_back({id, 0, "job", "ring", Transport::rc, Operation::write, megabyte,
                                  Rails::same, false, R"({"job": "pattern", "victim": true})"});
    }
    asked.workloads[0].settings.victim = true;
    asked.workloads[0].settings.job.kind = JobKind::pattern;
    tally.emplace(header, 0);
  }

  /// Each transfer waits for the one that released it, and the others for nothing.
  void add_window(std::vector<TransferRecord> rows, double seconds = 0, Nanos start_delay = 0) {
    Job job{.triggers = static_cast<TriggerId>(rows.size())};
    for (TransferId id = 0; TransferRecord & row : rows) {
      job.transfers.push_back({row.src, row.dst, row.bytes, 0, row.released_by.value_or(no_trigger),
                               1, id, no_trigger, row.origin, id});
      row.transfer = id++;
    }
    const WindowRecord record{.window = windows_++, .seconds = seconds};
    JobWindow window(job, ceilings_, start_delay);
    const auto add_rows = [&](std::vector<TransferRecord> more) {
      for (TransferRecord& row : more) {
        window.add(row);
        tally->add(row);
      }
    };
    std::erase_if(rows, [](const TransferRecord& row) { return !row.due_seconds; });
    add_rows(rows);
    add_rows(window.missing_rows(record.window, 0));
    const JobWindow::Rows made = std::move(window).close(record, 0);
    for (const JobStepRecord& step : made.steps) tally->add(step);
    for (const ChainLink& link : made.chain) tally->add(link);
    tally->add(made.job);
    tally->add(record);
  }

  const JobTally& job() const { return tally->workloads()[0].job; }
  LimitSettings& limits() { return asked.workloads[0].settings.limits; }
  Judgement judge() const { return judge_.judge(*tally, asked); }

  CriterionRecord held_to(std::optional<double> LimitSettings::*limit, double most) {
    limits() = {};
    limits().*limit = most;
    for (const CriterionRecord& each : judge().criteria) {
      if (each.name.starts_with("max_")) return each;
    }
    throw std::runtime_error("the limit was not judged");
  }

  void add_congestors() {
    judge_.remember(*tally, asked, judge());
    tally.emplace(header, 1);
  }

  std::string printed(const std::function<std::unique_ptr<Report>(std::FILE*)>& make) const {
    testing::internal::CaptureStdout();
    const auto report = make(stdout);
    report->begin(header);
    report->add_case(*tally, judge());
    report->end({});
    return testing::internal::GetCapturedStdout();
  }
  std::string text(bool verbose = false) const {
    return printed([&](std::FILE* out) { return text_report(out, {verbose}); });
  }

 private:
  SimulatedCluster cluster_{4, 1, R"({"pattern": "ring"})"};

 public:
  RunHeader& header = cluster_.header;
  Case& asked = cluster_.asked;
  std::optional<CaseTally> tally;

 private:
  CaseJudge judge_{header, case_wording()};
  PortCeilings ceilings_;
  std::int32_t windows_ = 0;
};

/// The chain 0 -> 1 -> 2 -> 3 would take 1 + 2 + 1 ms. It takes 8, since its middle is slow.
std::vector<TransferRecord> slow_chain() {
  return {took(0, 1, megabyte, 0, 1), took(1, 2, 2 * megabyte, 1, 6, 0),
          took(2, 3, megabyte, 7, 1, 1), took(3, 0, 1000, 0, 0.005)};
}

/// The middle transfer has waited for 9 ms when the window closes.
std::vector<TransferRecord> broken_chain() {
  return {took(0, 1, megabyte, 0, 1), cut_short(took(1, 2, megabyte, 1, 9, 0)),
          unreported(2, 3, megabyte)};
}

TEST(JobFigures, AreThoseOfTheArithmetic) {
  JobRun run;
  run.add_window(slow_chain());
  const JobFigures job = run.job().figures();
  EXPECT_NEAR(*job.completion_seconds, 0.008, 1e-12);
  EXPECT_NEAR(*job.ideal_seconds, 0.004, 1e-12);
  EXPECT_NEAR(*job.completion_ratio, 2, 1e-9);
  EXPECT_FALSE(job.completion_is_lower_bound);
  EXPECT_TRUE(job.job_bytes == 4 * megabyte + 1000 && job.moved_bytes == job.job_bytes);
  EXPECT_EQ(job.transfer_us.max, 6000);
  EXPECT_EQ(job.slowdown.mean, (1 + 3 + 1 + 5) / 4.0);
  const auto classes = run.job().size_classes();
  ASSERT_EQ(classes.size(), 3);
  EXPECT_EQ(classes[0].slowdown.p50, 5);
  EXPECT_EQ(classes[1].transfer_us.count, 2);
  EXPECT_EQ(classes[2].slowdown.p50, 3);
}

TEST(JobFigures, NameWhoLostTheChainItsTime) {
  JobRun run;
  run.add_window({took(0, 1, megabyte, 0, 1)});
  run.add_window(slow_chain());
  run.add_window({took(0, 1, megabyte, 0, 3)});
  const JobFigures job = run.job().figures();
  EXPECT_EQ(job.chain_window, 1);
  EXPECT_EQ(job.chain_transfers, 3);
  EXPECT_EQ(job.chain_lost_us, 4000);
  const auto ends = run.job().chain_ends();
  EXPECT_EQ(std::pair(ends.at(0).rank, ends.at(0).direction), std::pair(1, Direction::tx));
  EXPECT_EQ(std::pair(ends.at(1).rank, ends.at(1).direction), std::pair(2, Direction::rx));
  EXPECT_EQ(ends.at(2).lost_us, 0);
  EXPECT_NEAR(*job.completion_seconds, (1 + 8 + 3) / 3e3, 1e-12);
  EXPECT_EQ(job.repeated_completion_seconds.count, 3);
}

TEST(JobFigures, CountTheRoundTripInASlowdownAndNotTheStartDelayInACompletion) {
  JobRun run;
  TransferRecord row = took(0, 1, 10'000, 500, 0.06);
  row.base_rtt_us = 20;
  run.add_window({row}, 0, 500 * millisecond);
  EXPECT_EQ(run.job().figures().slowdown.max, 2);
  EXPECT_NEAR(*run.job().figures().completion_seconds, 60e-6, 1e-12);
}

TEST(JobFigures, TimeEachStepFromTheEndOfTheOneBefore) {
  JobRun run;
  auto rows = slow_chain();
  rows[1].origin = rows[2].origin = 1;
  run.add_window(rows);
  EXPECT_EQ(run.job().figures().step_us.min, 1000);
  EXPECT_EQ(run.job().figures().step_us.max, 7000);
}

TEST(JobFigures, LeaveOutNoTransferThatNeverFinished) {
  JobRun run;
  run.add_window(broken_chain(), 0.01);
  const JobFigures job = run.job().figures();
  EXPECT_TRUE(job.completion_is_lower_bound);
  EXPECT_NEAR(*job.completion_seconds, 0.01, 1e-12);
  EXPECT_THAT(
      (std::array{job.finished_transfers, job.unfinished_transfers, job.unstarted_transfers}),
      ElementsAre(1, 1, 1));
  for (const Times& times : {job.transfer_us, job.slowdown}) {
    EXPECT_EQ(times.count, 3);
    EXPECT_EQ(times.unfinished, 2);
  }
  EXPECT_NEAR(*job.transfer_us.p99, 9000, 72);
  EXPECT_EQ(run.job().chain_links().back().status, TransferStatus::unfinished);
}

TEST(JobFigures, CallATransferLateOnlyIfItsFlowWasIdle) {
  JobRun run;
  std::vector rows{took(0, 1, megabyte, 0, 1), took(0, 1, megabyte, 0, 2),
                   took(2, 3, megabyte, 0, 1.5)};
  rows[1].late_us = 1000;
  run.add_window(rows);
  EXPECT_EQ(run.job().figures().late_transfers, 0);
  EXPECT_THAT(run.text(), Not(HasSubstr("itself")));
  rows[2].late_us = 500;
  run.add_window(rows);
  EXPECT_EQ(run.job().figures().late_transfers, 1);
  EXPECT_THAT(run.text(), HasSubstr("fabricmark itself posted 1 transfer late"));
}

constexpr std::array limits_of_jobs{&LimitSettings::max_completion_us,
                                    &LimitSettings::max_completion_ratio,
                                    &LimitSettings::max_transfer_us, &LimitSettings::max_slowdown};

TEST(JobLimits, HoldTheSlowestWindowAndTheWorstTransfer) {
  JobRun run;
  run.add_window(slow_chain());
  run.add_window({took(0, 1, megabyte, 0, 1)});
  for (std::size_t at = 0; const double worst : {8000, 2, 6000, 5}) {
    const auto limit = limits_of_jobs.at(at++);
    EXPECT_EQ(run.held_to(limit, worst * 1.001).outcome, Verdict::pass) << at;
    const CriterionRecord missed = run.held_to(limit, worst * 0.999);
    EXPECT_EQ(missed.outcome, Verdict::fail) << at;
    EXPECT_NEAR(*missed.worst, worst, 1e-6);
    EXPECT_EQ(missed.ranks, "");
  }
  EXPECT_THAT(run.judge().verdict.reason, HasSubstr("1000 B, gpu003:mlx5_0 -> gpu000:mlx5_0"));
}

TEST(JobLimits, AreNeverMetByALowerBound) {
  JobRun run;
  run.add_window(slow_chain());
  run.add_window(broken_chain(), 0.01);
  for (const auto limit : limits_of_jobs) {
    const CriterionRecord loose = run.held_to(limit, 1e9);
    EXPECT_EQ(loose.outcome, Verdict::fail);
    EXPECT_EQ(loose.worst, std::nullopt);
    EXPECT_THAT(loose.detail, HasSubstr("did not finish"));
    const CriterionRecord tight = run.held_to(limit, 1.5);
    EXPECT_EQ(tight.outcome, Verdict::fail);
    EXPECT_THAT(tight.detail, HasSubstr("only a lower bound"));
  }
}

TEST(JobLimits, AreNeverMetWithoutAnIdeal) {
  JobRun run(INFINITY);
  run.add_window(slow_chain());
  for (const auto limit : {&LimitSettings::max_completion_ratio, &LimitSettings::max_slowdown}) {
    EXPECT_EQ(run.held_to(limit, 1e9).outcome, Verdict::fail);
    EXPECT_THAT(run.held_to(limit, 1e9).detail, HasSubstr("set link_rate"));
  }
  EXPECT_EQ(run.held_to(&LimitSettings::max_completion_us, 9000).outcome, Verdict::pass);
  EXPECT_EQ(run.job().figures().slowdown.p50, std::nullopt);
  EXPECT_THAT(run.text(), HasSubstr("set link_rate to get the ideal"));

  JobRun unprobed;
  auto rows = slow_chain();
  rows[1].base_rtt_us.reset();
  unprobed.add_window(rows);
  EXPECT_EQ(unprobed.held_to(&LimitSettings::max_slowdown, 1e9).outcome, Verdict::fail);
}

TEST(JobImpact, IsTheCompletionBesideCongestorsOverThatAlone) {
  JobRun run;
  run.add_window({took(0, 1, megabyte, 0, 2)});
  run.add_congestors();
  run.add_window({took(0, 1, megabyte, 0, 5)});
  ASSERT_EQ(run.judge().impacts.size(), 1);
  EXPECT_NEAR(*run.judge().impacts[0].impact, 2.5, 1e-9);
  EXPECT_EQ(run.held_to(&LimitSettings::max_impact, 2.6).outcome, Verdict::pass);
  EXPECT_EQ(run.held_to(&LimitSettings::max_impact, 2.4).outcome, Verdict::fail);
  EXPECT_THAT(run.text(), AllOf(HasSubstr("job impact"), HasSubstr("2.50x")));
}

TEST(JobImpact, MeetsNoLimitIfEitherRunWasCutOff) {
  for (const bool cut_off_alone : {false, true}) {
    JobRun run;
    run.add_window(cut_off_alone ? broken_chain() : slow_chain(), 0.01);
    run.add_congestors();
    run.add_window(cut_off_alone ? slow_chain() : broken_chain(), 0.01);
    EXPECT_EQ(run.held_to(&LimitSettings::max_impact, 100).outcome, Verdict::fail);
    EXPECT_EQ(run.judge().impacts.at(0).impact.has_value(), !cut_off_alone);
    if (!cut_off_alone) {
      EXPECT_THAT(run.text(true), HasSubstr("completion >=1.250 x"));
    }
  }
}

TEST(JobText, GivesTimesAndNoShareOfACeiling) {
  JobRun run;
  run.add_window(slow_chain());
  for (const bool verbose : {false, true}) {
    EXPECT_THAT(run.text(verbose),
                AllOf(HasSubstr("8.00 ms, 2.00x the ideal of 4.00 ms"),
                      HasSubstr("gpu001:mlx5_0 sent 1 of them: 6.00 ms, 4.00 ms over the ideal"),
                      Not(HasSubstr("ceiling")), Not(HasSubstr(">="))));
  }
}

TEST(JobText, MarksLowerBounds) {
  JobRun run;
  run.add_window(broken_chain(), 0.01);
  EXPECT_THAT(run.text(), AllOf(HasSubstr(">=10.0 ms, >=5.00x the ideal"), HasSubstr(">=9.00x"),
                                HasSubstr("1 finished, 1 unfinished, 1 not started")));
  const auto json = nlohmann::json::parse(run.printed(json_report));
  const auto& job = json["cases"][0]["workloads"][0]["job"];
  EXPECT_EQ(job["completion_is_lower_bound"], true);
  EXPECT_EQ(job["size_classes"][0]["slowdown"]["unfinished"], 2);
  EXPECT_EQ(job["chain_links"][1]["src"], 1);
}

}  // namespace
}  // namespace fabricmark::job_figures_test
