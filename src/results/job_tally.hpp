#pragma once

#include <map>
#include <vector>

#include "base/histogram.hpp"
#include "model/job_summaries.hpp"

namespace fabricmark {

/// A job's windows, added up. It keeps histograms, and nothing for each transfer.
class JobTally {
 public:
  /// So many of a chain's transfers are kept. The result file has them all.
  static constexpr std::size_t most_links = 100;

  /// The transfer that has the largest value of some figure.
  struct Worst {
    double figure = 0;
    std::optional<TransferRecord> transfer;
  };

  // A window's rows, and last its own.
  void add(const TransferRecord& transfer);
  void add(const JobStepRecord& step);
  void add(const ChainLink& link);
  void add(const NoticeError& error) {
    if (!first_notice_error_) first_notice_error_ = error;
  }
  void add(const JobRecord& job) { open_ = job; }
  void close(const WindowRecord& window);

  /// It is empty for a workload that is no job.
  const std::vector<JobRecord>& windows() const { return windows_; }
  bool is_measured() const { return !windows_.empty(); }

  const std::optional<NoticeError>& first_notice_error() const { return first_notice_error_; }

  JobFigures figures(const SummaryKey& key = {}) const;
  std::vector<SizeClassSummary> size_classes(const SummaryKey& key = {}) const;
  /// These two describe the chain of the slowest window. The ends that lost the most time come
  /// first. The links are those that lost the most, in the order of the chain.
  std::vector<ChainEndSummary> chain_ends(const SummaryKey& key = {}) const;
  const std::vector<ChainLink>& chain_links() const { return slowest_.links; }
  /// The first figure is in microseconds. Both are exact, and leave out what was not started.
  const Worst& longest_transfer() const { return longest_; }
  const Worst& most_slowed_transfer() const { return most_slowed_; }

 private:
  struct SizeClass {
    std::int64_t min_bytes = INT64_MAX;
    std::int64_t max_bytes = 0;
    Histogram times;
    /// It counts in thousandths.
    Histogram slowdowns;
  };
  struct Chain {
    /// The job took so long in its window.
    double seconds = 0;
    std::int64_t transfers = 0;
    double completion_us = 0;
    double late_us = 0;
    std::optional<double> lost_us;
    std::map<std::pair<Rank, Direction>, ChainEndSummary> ends;
    /// They are a heap until the window closes.
    std::vector<ChainLink> links;
  };

  Times slowdowns_of(const Histogram& slowdowns) const;

  std::map<int, SizeClass> classes_;
  Histogram steps_;
  std::optional<NoticeError> first_notice_error_;
  Worst longest_;
  Worst most_slowed_;
  std::optional<JobRecord> open_;
  Chain open_chain_;
  Chain slowest_;
  std::vector<JobRecord> windows_;
  /// Each repeat begins at one of these positions in `windows_`.
  std::vector<std::size_t> repeat_starts_;
};

}  // namespace fabricmark
