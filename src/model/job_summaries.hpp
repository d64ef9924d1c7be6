#pragma once

// What a job's transfers add up to, in each window and over the windows of its case.

#include "model/job_records.hpp"
#include "model/summaries.hpp"

namespace fabricmark {

/// The figures that a job has both for one window and for its case.
struct JobTotals {
  std::optional<double> completion_seconds, ideal_seconds, completion_ratio;
  bool completion_is_lower_bound{};
  std::int64_t transfers{}, finished_transfers{}, unfinished_transfers{}, unstarted_transfers{};
  std::int64_t late_transfers{};
  std::optional<WideCount> job_bytes, moved_bytes;
  std::optional<double> offered_load;

  static constexpr auto total_columns() {
    using R = JobTotals;
    return std::tuple{
        column("completion_seconds", &R::completion_seconds, "s",
               "from the job's start until its last transfer ended"),
        column("ideal_seconds", &R::ideal_seconds, "s",
               "a lower bound on that for perfect switches, without round trips; null if a link's "
               "rate is unknown"),
        column("completion_ratio", &R::completion_ratio, "", "the first over the second"),
        column("completion_is_lower_bound", &R::completion_is_lower_bound, "",
               "some transfer never finished, so the time and the ratio are lower bounds"),
        column("transfers", &R::transfers, "transfers", "all of them"),
        column("finished_transfers", &R::finished_transfers, "transfers", "those that finished"),
        column("unfinished_transfers", &R::unfinished_transfers, "transfers",
               "those that became due, and never finished"),
        column("unstarted_transfers", &R::unstarted_transfers, "transfers",
               "those that never became due"),
        column("late_transfers", &R::late_transfers, "transfers",
               "those whose flow was idle, and yet spent over 10% of their time and over 2 us "
               "before their first post"),
        column("job_bytes", &R::job_bytes, "B", "the sizes of all transfers"),
        column("moved_bytes", &R::moved_bytes, "B", "the part that is known to have arrived"),
        column(
            "offered_load", &R::offered_load, "",
            "of `flow_sizes`: the share of the senders' links that the drawn transfers ask for")};
  }
};

/// A job in one window.
struct JobRecord : JobTotals {
  std::int32_t window{};
  std::int32_t workload{};

  static constexpr const char* table = "jobs";
  static constexpr int since = 4;
  static constexpr bool is_sparse = true;
  static constexpr auto columns() {
    return std::tuple_cat(std::tuple{window_column<JobRecord>(), workload_column<JobRecord>()},
                          total_columns());
  }
};

/// One step of a generated job that has several.
struct JobStepRecord {
  std::int32_t window{};
  std::int32_t workload{};
  std::int32_t step{};
  std::optional<double> step_us;
  bool finished{};

  static constexpr const char* table = "job_steps";
  static constexpr int since = 4;
  static constexpr bool is_sparse = true;
  static constexpr auto columns() {
    using R = JobStepRecord;
    return std::tuple{
        window_column<R>(), workload_column<R>(),
        column("step", &R::step, "", "as `origin` in `transfers`"),
        column("step_us", &R::step_us, "us",
               "from the end of the step before until its last transfer ended; a lower bound if it "
               "is not finished, and null if an earlier step is not"),
        column("finished", &R::finished, "", "all transfers of it and of earlier steps finished")};
  }
};

/// One transfer of a window's slowest chain. The chain ends in the transfer that ended last, and
/// each of its transfers released the next.
struct ChainLink {
  std::int32_t window{};
  std::int32_t workload{};
  std::int32_t position{};
  TransferId transfer{};
  std::int32_t origin{};
  Rank src{};
  Rank dst{};
  std::int64_t bytes{};
  TransferStatus status{};
  double due_seconds{};
  double completion_us{};
  std::optional<double> lost_us;
  double late_us{};

  static constexpr const char* table = "chains";
  static constexpr int since = 4;
  static constexpr bool is_sparse = true;
  static constexpr auto columns() {
    using R = ChainLink;
    constexpr const char* same = "as in `transfers`";
    return std::tuple{
        window_column<R>(),
        workload_column<R>(),
        column("position", &R::position, "",
               "its place in the slowest chain, from 0; each transfer released the next"),
        column("transfer", &R::transfer, "", same),
        column("origin", &R::origin, "", same),
        column("src", &R::src, "", same),
        column("dst", &R::dst, "", same),
        column("bytes", &R::bytes, "B", same),
        column("status", &R::status, "", same),
        column("due_seconds", &R::due_seconds, "s", same),
        column("completion_us", &R::completion_us, "us",
               "the same, but at most until the next became due"),
        column("lost_us", &R::lost_us, "us", "its time beyond its ideal; null without one"),
        column("late_us", &R::late_us, "us",
               "the time before its first post if its flow was idle, and else 0")};
  }
};

/// A job over the windows of its case. Its times are the means of theirs, and its counts the sums.
/// Times whose `unfinished` is above 0 are lower bounds.
struct JobFigures : SummaryKey, JobTotals {
  Confidence repeated_completion_seconds, repeated_completion_ratio;
  Times transfer_us, slowdown, step_us;
  std::optional<std::int32_t> chain_window;
  std::optional<std::int64_t> chain_transfers;
  std::optional<double> chain_us, chain_lost_us, chain_late_us;

  static constexpr const char* table = "summaries/jobs";
  static constexpr bool is_sparse = true;
  static constexpr auto columns() {
    using R = JobFigures;
    constexpr const char* interval = "the mean of the repeats, and its 95% confidence interval";
    constexpr const char* sum = "the sum of that column of `chains` in that window";
    return std::tuple_cat(
        with_key(), total_columns(),
        std::tuple{
            column("repeated_completion_seconds", &R::repeated_completion_seconds, "s", interval),
            column("repeated_completion_ratio", &R::repeated_completion_ratio, "", interval),
            column("transfer_us", &R::transfer_us, "us",
                   "completion times; lower bounds if any is unfinished"),
            column("slowdown", &R::slowdown, "",
                   "those over the ideal times, at least 1; likewise"),
            column("step_us", &R::step_us, "us", "over `job_steps`; likewise"),
            column("chain_window", &R::chain_window, "", "the window in which it took longest"),
            column("chain_transfers", &R::chain_transfers, "transfers",
                   "the length of that window's slowest chain"),
            column("chain_us", &R::chain_us, "us", "the sum of their completion times"),
            column("chain_lost_us", &R::chain_lost_us, "us", sum),
            column("chain_late_us", &R::chain_late_us, "us", sum)});
  }
};

/// The transfers whose sizes lie above one power of 4, and up to the next.
struct SizeClassSummary : SummaryKey {
  std::int64_t min_bytes{}, max_bytes{};
  Times transfer_us, slowdown;

  static constexpr const char* table = "summaries/size_classes";
  static constexpr bool is_sparse = true;
  static constexpr auto columns() {
    using R = SizeClassSummary;
    return with_key(
        column("min_bytes", &R::min_bytes, "B", "the smallest transfer of the class"),
        column("max_bytes", &R::max_bytes, "B", "its largest; a class ends at a power of 4"),
        column("transfer_us", &R::transfer_us, "us", "as in `summaries/jobs`"),
        column("slowdown", &R::slowdown, "", "as in `summaries/jobs`"));
  }
};

/// The transfers that one endpoint sent, or received, on the chain of a case's slowest window.
struct ChainEndSummary : SummaryKey {
  Rank rank{};
  Direction direction{};
  std::int64_t transfers{};
  double completion_us{};
  std::optional<double> lost_us;

  static constexpr const char* table = "summaries/chain_ends";
  static constexpr bool is_sparse = true;
  static constexpr auto columns() {
    using R = ChainEndSummary;
    return with_key(
        column("rank", &R::rank, "", "on the slowest chain; those that lost most come first"),
        column("direction", &R::direction, "", "whether it sent these transfers or received them"),
        column("transfers", &R::transfers, "transfers", "how many they are"),
        column("completion_us", &R::completion_us, "us", "the sum of that column of `chains`"),
        column("lost_us", &R::lost_us, "us", "likewise"));
  }
};

}  // namespace fabricmark
