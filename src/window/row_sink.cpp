#include "window/row_sink.hpp"

#include <utility>

#include "model/case.hpp"

namespace fabricmark {

RowSink::RowSink(ResultWriter& file, const EndpointRowMap& ranks,
                 const std::vector<Endpoint>& launched, const Case& running,
                 std::vector<CaseTally*> tallies, std::function<void(const WindowRecord&)> on_close)
    : file_(file),
      ranks_(ranks),
      launched_(launched),
      running_(running),
      tallies_(std::move(tallies)),
      on_close_(std::move(on_close)),
      port_bytes_(launched),
      live_rate_(running) {
  for (const Workload& workload : running.workloads)
    ceilings_.emplace_back(launched, workload.settings);
  if (wants_trunk_loads(running)) lane_loads_.emplace(running);
}

void RowSink::expect(const std::vector<FlowRecord>& flows) {
  for (const FlowRecord& flow : flows) {
    // A job's flows rest for much of the window, so their rates have no ceiling to reach.
    if (!jobs_.contains(flow.workload)) ceilings_.at(flow.workload).add_flow(flow.src, flow.dst);
    port_bytes_.add(flow, running_.workloads[flow.workload].settings);
  }
}

void RowSink::expect_job(std::int32_t workload, const Job& job) {
  const WorkloadSettings& settings = running_.workloads.at(workload).settings;
  jobs_.try_emplace(workload, job, job_ceilings(launched_, settings), settings.load.start_delay,
                    [this] { file_.keep_alive(); });
}

std::vector<TransferRecord> RowSink::with_ideal_times(std::vector<TransferRecord> rows) {
  for (TransferRecord& row : rows) jobs_.at(row.workload).add(row);
  return rows;
}

void RowSink::report_rate() {
  if (const auto total = live_rate_.take(); total && on_rate_) on_rate_(*total);
}

void RowSink::save_segment() {
  report_rate();
  file_.commit();
}

void RowSink::close(const WindowRecord& window) {
  // In an open-ended window the flows end one by one, so their last samples give no common rate.
  if (!running_.window.is_open_ended()) report_rate();
  for (std::int32_t workload = 0; workload < std::ssize(ceilings_); ++workload) {
    auto rows = ceilings_[workload].records();
    for (CeilingRecord& row : rows) {
      row.window = window.window;
      row.workload = workload;
    }
    add(rows);
  }
  for (auto& [workload, job] : jobs_) {
    file_.keep_alive();
    add(job.missing_rows(window.window, workload));
    const JobWindow::Rows rows = std::move(job).close(window, workload);
    add(rows.steps);
    add(rows.chain);
    add(std::vector{rows.job});
  }
  jobs_.clear();
  add(joins_.records(window.window));
  on_close_(window);
}

}  // namespace fabricmark
