#pragma once

#include <functional>
#include <vector>

#include "model/job_summaries.hpp"
#include "model/port_ceilings.hpp"

namespace fabricmark {

/// Works out one window's figures of a job, from the rows of its transfers in any order. It holds
/// 64 bytes for each transfer, until the window closes.
class JobWindow {
 public:
  struct Rows {
    JobRecord job;
    std::vector<JobStepRecord> steps;
    std::vector<ChainLink> chain;
  };

  /// The job begins `start_delay` after the window opens. It keeps no reference to `job`.
  JobWindow(const Job& job, PortCeilings ceilings, Nanos start_delay,
            const std::function<void()>& keep_alive = {});

  /// Takes a transfer's row, and fills in its `ideal_us`.
  void add(TransferRecord& row);
  /// Makes a row, as not started, for each transfer that has had none.
  std::vector<TransferRecord> missing_rows(std::int32_t window, std::int32_t workload) const;
  Rows close(const WindowRecord& window, std::int32_t workload) &&;

 private:
  struct Outcome {
    Rank src{};
    Rank dst{};
    std::int64_t bytes{};
    std::int32_t origin{};
    std::optional<TransferId> released_by{};
    TransferStatus status = TransferStatus::not_started;
    bool has_row = false;
    double due_seconds = 0;
    double completion_us = 0;
    /// It is NaN where unknown.
    float lost_us = 0;
    float late_us = 0;

    double end_seconds() const { return due_seconds + completion_us / 1e6; }
  };

  void keep_lateness_of_idle_flows();
  void count_transfers();
  std::vector<JobStepRecord> steps() const;
  std::vector<ChainLink> slowest_chain() const;

  PortCeilings ceilings_;
  double start_seconds_;
  bool is_generated_;
  std::vector<Outcome> outcomes_;
  JobRecord record_;
};

}  // namespace fabricmark
