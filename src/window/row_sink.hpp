#pragma once

#include "fabric/ceiling.hpp"
#include "replay/endpoint_row_map.hpp"
#include "results/convergence.hpp"
#include "results/expected_port_bytes.hpp"
#include "results/job_window.hpp"
#include "results/tally.hpp"
#include "results/trunk_loads.hpp"
#include "store/result_writer.hpp"
#include "window/live_rate.hpp"

namespace fabricmark {

/// Takes one window's rows as they reach rank 0, and passes them to the file and to some tallies.
/// From the flows it also works out the ceilings, and what each port must have carried, and
/// from a job's transfers their ideal times and the job's figures.
class RowSink {
 public:
  /// `running` is the case as this window runs it. `on_close` takes the window's own row, which
  /// comes last. All that is passed by reference must outlive the window.
  RowSink(ResultWriter& file, const EndpointRowMap& ranks, const std::vector<Endpoint>& launched,
          const Case& running, std::vector<CaseTally*> tallies,
          std::function<void(const WindowRecord&)> on_close);

  /// Announces a workload's job, before any of its rows. `job` need not outlive the call.
  void expect_job(std::int32_t workload, const Job& job);

  /// Takes rows that name this launch's ranks.
  template <Tabular Record>
  void add(const std::vector<Record>& rows) {
    if constexpr (std::is_same_v<Record, FlowRecord>) expect(rows);
    if constexpr (std::is_same_v<Record, Sample>) live_rate_.add(rows);
    if constexpr (requires { joins_.add(rows); }) joins_.add(rows);
    if constexpr (requires { lane_loads_->add(rows); }) {
      if (lane_loads_) lane_loads_->add(rows);
    }
    if constexpr (std::is_same_v<Record, TransferRecord>) {
      store(ranks_.renumbered(with_ideal_times(rows)));
    } else if (ranks_.is_identity()) {
      store(rows);
    } else {
      store(ranks_.renumbered(rows));
    }
  }

  const ExpectedPortBytes& port_bytes() const { return port_bytes_; }
  /// Only a case that wants trunk loads has these.
  const LaneLoads& lane_loads() const { return lane_loads_.value(); }
  /// Saves what a window that is still running has given so far.
  void save_segment();
  /// Has the rate of each segment's samples passed to `show`.
  void on_rate(std::function<void(const LiveRate::Total&)> show) { on_rate_ = std::move(show); }
  void close(const WindowRecord& window);

  /// Whether `tally` holds only a part of this window, and so must not be shown.
  bool has_half_filled(const CaseTally& tally) const {
    return is_half_added_ && std::ranges::count(tallies_, &tally) > 0;
  }

 private:
  template <Tabular Record>
  void store(const std::vector<Record>& rows) {
    file_.append(rows);
    if constexpr (requires(CaseTally tally, const Record& row) { tally.add(row); }) {
      is_half_added_ = !std::is_same_v<Record, WindowRecord>;
      for (CaseTally* tally : tallies_) {
        for (const Record& row : rows) tally->add(row);
      }
    }
  }

  void expect(const std::vector<FlowRecord>& flows);
  std::vector<TransferRecord> with_ideal_times(std::vector<TransferRecord> rows);
  void report_rate();

  ResultWriter& file_;
  const EndpointRowMap& ranks_;
  const std::vector<Endpoint>& launched_;
  const Case& running_;
  std::vector<CaseTally*> tallies_;
  std::function<void(const WindowRecord&)> on_close_;
  std::vector<Ceiling> ceilings_;
  /// Each job is here under its workload.
  std::map<std::int32_t, JobWindow> jobs_;
  ExpectedPortBytes port_bytes_;
  LiveRate live_rate_;
  std::optional<LaneLoads> lane_loads_;
  JoinWatch joins_{running_, launched_};
  std::function<void(const LiveRate::Total&)> on_rate_;
  bool is_half_added_ = false;
};

}  // namespace fabricmark
