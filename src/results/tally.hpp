// This folder adds up the records of a case's windows, and derives its figures from the sums. A
// live run and `show` feed it the same records, so they cannot disagree.
#pragma once

#include "model/join_record.hpp"
#include "model/reroutes.hpp"
#include "model/summaries.hpp"
#include "model/trunk_records.hpp"
#include "results/observation_log.hpp"
#include "results/workload_tally.hpp"

namespace fabricmark {

class CaseTally {
 public:
  /// `header` must outlive it. Only a tally that is to be judged needs to keep `observations`.
  CaseTally(const RunHeader& header, std::int32_t case_id, bool observations = true);

  // A window's records, and last its WindowRecord, which closes it.
  void add(const FlowRecord& flow);
  void add(const FlowError& error);
  void add(const PathRecord& path) { log_.add(path); }
  void add(const OperationRecord& count) {
    workloads_.at(count.workload).operations[{count.op, count.size}] += count.ops;
  }
  void add(const LatencyRecord& latency);
  void add(const HistogramRecord& bucket);
  void add(const WaitRecord& wait);
  void add(const WorkerRecord& worker);
  void add(const ProcessingRecord& row) { workloads_.at(row.workload).receivers.add(row); }
  void add(const TrialRecord& trial) { trials_.push_back(trial); }
  void add(const JoinRecord& join) { joins_.push_back(join); }
  void add(const EffectiveRecord& value);
  void add(const TimingRecord& timing);
  void add(const EventRecord& event) { events_.push_back(event); }
  void add(const CeilingRecord& ceiling);
  void add(const CounterRecord& counter);
  void add(const PortTraffic& traffic);
  void add(const PlacementRecord& placement) { evidence_.add(placement); }
  void add(const HostLoad& load) { evidence_.add(load); }
  void add(const CollectiveRecord& row) { workloads_.at(row.workload).gpus.add(row); }
  void add(const CopyRecord& row) { workloads_.at(row.workload).gpus.add(row); }
  void add(const TransferRecord& row) { workloads_.at(row.workload).job.add(row); }
  void add(const NoticeError& row) { workloads_.at(row.workload).job.add(row); }
  void add(const TrunkWindow& row) { trunks_.push_back(row); }
  void add(const JobStepRecord& row) { workloads_.at(row.workload).job.add(row); }
  void add(const ChainLink& row) { workloads_.at(row.workload).job.add(row); }
  void add(const JobRecord& row) { workloads_.at(row.workload).job.add(row); }
  void add(const GpuUsage& usage) { gpu_usages_.add(usage); }
  void add(const WorkloadFigures& row) { summaries_[row.workload] = {row, {}, {}}; }
  void add(const EndpointSummary& row) { summaries_.at(row.workload).endpoints.push_back(row); }
  void add(const HostSummary& row) { summaries_.at(row.workload).hosts.push_back(row); }
  void add(const WindowRecord& window);

  // What blame added after the windows. None of it counts in the case's figures.
  void add(const TraceRecord& trace) { traces_.push_back(trace); }
  /// Blame does not read the traces that were taken for trunk loads.
  void add(const LaneTrace& trace) = delete;
  void add(const RerouteRecord& reroute) { reroutes_.push_back(reroute); }
  void add_retest(const CaseTally& retest, RetestTraffic traffic);

  const RunHeader& header() const { return *header_; }
  const std::vector<Endpoint>& endpoints() const { return header_->endpoints; }
  const CaseRecord& record() const { return record_; }
  const WindowSeries<WindowRecord>& windows() const { return windows_; }
  const std::vector<WorkloadTally>& workloads() const { return workloads_; }
  /// Returns the stored summary of one of its workloads. If there is none that covers the same
  /// windows and endpoints, it makes one and keeps that.
  const WorkloadSummary& summary(const WorkloadTally& workload) const;
  const std::vector<EventRecord>& events() const { return events_; }
  const std::vector<TrialRecord>& trials() const { return trials_; }
  const std::vector<JoinRecord>& joins() const { return joins_; }
  const std::vector<TrunkWindow>& trunks() const { return trunks_; }
  const HostEvidence& evidence() const { return evidence_; }
  const GpuUsages& gpu_usages() const { return gpu_usages_; }
  const ObservationLog& log() const { return log_; }
  const std::vector<TraceRecord>& traces() const { return traces_; }
  const std::vector<RerouteRecord>& reroutes() const { return reroutes_; }
  /// The forwarding tables were read after the last of its flows.
  bool ends_with_a_reading() const {
    return !reroutes_.empty() && (log_.observations().empty() ||
                                  reroutes_.back().window >= log_.observations().back().window);
  }
  /// Each window that retested a collective has its members here.
  const std::vector<std::vector<CollectiveRecord>>& retested_collectives() const {
    return retested_collectives_;
  }
  const std::set<Rank>& ranks_that_yielded() const { return ranks_that_yielded_; }
  const std::set<Rank>& ranks_without_spare_core() const { return ranks_without_spare_core_; }
  const TimingRecord& latest_starter() const { return latest_starter_; }
  const TimingRecord& most_paused() const { return most_paused_; }

  /// Returns when the last window closed, retests included, in Unix time.
  Nanos closed() const { return closed_; }
  /// These return the length of all windows together, and of an average one.
  double seconds() const;
  double window_seconds() const {
    return windows_.empty() ? 0 : seconds() / static_cast<double>(windows_.size());
  }

 private:
  const RunHeader* header_;
  CaseRecord record_;
  mutable std::map<std::int32_t, WorkloadSummary> summaries_;
  ObservationLog log_;
  std::vector<TraceRecord> traces_;
  std::vector<RerouteRecord> reroutes_;
  std::vector<std::vector<CollectiveRecord>> retested_collectives_;
  WindowSeries<WindowRecord> windows_;
  std::vector<WorkloadTally> workloads_;
  std::vector<WindowAccumulator> open_;
  std::vector<EventRecord> events_;
  std::vector<TrialRecord> trials_;
  std::vector<JoinRecord> joins_;
  std::vector<TrunkWindow> trunks_;
  HostEvidence evidence_;
  GpuUsages gpu_usages_;
  std::set<Rank> ranks_that_yielded_;
  std::set<Rank> ranks_without_spare_core_;
  TimingRecord latest_starter_;
  TimingRecord most_paused_;
  Nanos closed_ = 0;
};

}  // namespace fabricmark
