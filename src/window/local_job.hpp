#pragma once

#include <memory>
#include <vector>

#include "model/job_records.hpp"
#include "window/window_run.hpp"

namespace fabricmark {

/// What one rank holds of a job, for one window.
struct LocalJob {
  /// Every rank has a part, though it may be empty.
  std::shared_ptr<const JobPart> part;
  /// Rank 0 keeps the transfers that cannot run, because one of their ends rests.
  std::vector<Transfer> left_out;
};

/// Announces a workload's job to the sink, and gives each rank its part. Every rank must call it.
LocalJob scatter_job(RankSession& session, const Case& current, WindowKey key, std::size_t workload,
                     const std::vector<int>& groups);

std::vector<FlowEnd> ends_in(const JobPart& part);

/// Takes the engine's rows, counts their times from the window's opening, and adds a row for each
/// transfer that no engine ran.
void complete_transfer_rows(const LocalJob& job, Nanos start_delay,
                            std::vector<TransferRecord>& rows);

/// Returns when the last of them finished or was given up, in seconds since the window opened.
/// One that did not finish lasted until `cut_off_seconds` at least.
double last_end_of(const std::vector<TransferRecord>& rows, double cut_off_seconds);

}  // namespace fabricmark
