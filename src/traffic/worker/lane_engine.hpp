#pragma once

#include "model/workload_settings.hpp"
#include "traffic/job/job_state.hpp"
#include "traffic/measure/sample_aggregator.hpp"

namespace fabricmark {

/// What verbs, sockets and DPDK share: dealing lanes to workers, running them, and reading their
/// meters. A subclass must call `abandon` in its destructor, before its queues go.
class LaneEngine : public Engine {
 public:
  std::size_t worker_count() const final;
  void begin_probing(std::span<const WorkerPlace> places) final;
  bool has_probed() const final { return !job_ || drained(); }
  void end_probing() final;
  void hold_load() final { holds_load_ = true; }
  void start(const Timeline& timeline, std::span<const WorkerPlace> places) final;
  void collect(SampleBatch& batch) override;
  HeldLanes read_held_load() final;
  void release_load() final;
  bool drained() const final;
  JobProgress job_progress() const final { return job_ ? job_->progress() : JobProgress(); }
  void cut_off() final;
  void stop() final;
  std::vector<FlowEndReport> reports(ReportScope scope) const override;
  EngineRecords records() const final;
  std::vector<WorkerTiming> worker_timings() const override;
  StringMap effective() const override;

 protected:
  explicit LaneEngine(EngineSetup setup);

  const Protocol& protocol() const { return protocol_; }
  const EngineSetup& setup() const { return setup_; }
  const WorkloadSettings& settings() const { return setup_.workload.settings; }
  std::deque<WorkerLanes>& workers() { return workers_; }
  const std::deque<WorkerLanes>& workers() const { return workers_; }
  /// Only a job has this, and only once its workers run.
  JobState& job() { return *job_; }
  /// The workers before this one run, and the others are passive.
  std::size_t active_workers() const;
  /// Gives a receiving worker its processing, if the workload has any, for which that many buffers
  /// may wait. `gpu` is null for host memory.
  Processing* add_processing(WorkerLanes& worker, std::int64_t capacity, const Gpu* gpu);
  void fail_to_connect(std::size_t end, const std::string& cause);
  bool is_connected(std::size_t end) const { return connect_errors_[end].empty(); }
  void abandon();
  /// Calls `visit(worker, lane, member)` for every lane, the passive ones too.
  template <class Visit>
  void for_each_lane(Visit&& visit) const {
    for (std::size_t worker = 0; worker < workers_.size(); ++worker) {
      const auto& members = workers_[worker].members;
      for (Lane lane = 0; lane < members.size(); ++lane) visit(worker, lane, members[lane]);
    }
  }
  /// Returns the index of the report that counts that lane.
  std::size_t report_of(const WorkerLanes::Member& member, ReportScope scope) const {
    return scope == ReportScope::flow ? member.end : member.end * setup_.qps + member.stream;
  }

 private:
  /// A copy of what a worker has measured, since one whose load is held goes on counting.
  struct WorkerReading {
    std::vector<Meter::Reading> entries;
    std::vector<Fault> faults;
    std::vector<std::int64_t> largest_completions;
    WorkerTiming timing;
  };

  /// Runs the worker's whole window, by drive_sender, drive_receiver, run_per_operation or run_job.
  virtual void work(std::size_t worker, WorkerContext& context) = 0;
  virtual std::string explain_completion(const Fault& fault) const {
    return errno_text(fault.code);
  }
  /// Gives the addresses, MTU and class, for a failed flow's cause.
  virtual std::string describe_path(std::size_t end) const = 0;
  /// Returns the ports of a lane that this rank initiates, even if it did not connect.
  virtual PathKey key_of(const WorkerLanes::Member& member) const = 0;
  /// Says whether a lane made its own connection, in a flow that was given up.
  virtual bool connected_alone(const WorkerLanes::Member& member) const = 0;
  virtual std::int64_t largest_completion(std::size_t worker, Lane lane) const = 0;
  virtual Nanos stall_timeout() const { return setup_.window.flow_timeout; }
  // These two are for what the connections count by themselves, from when they were made.
  virtual void note_restart() {}
  virtual void note_end_of_window() {}

  bool decides(std::size_t end) const {
    return setup_.ends[end].initiator == protocol_.initiator_decides;
  }
  /// Says whether an end's count is that of the whole flow.
  bool counts(std::size_t end) const {
    return setup_.ends[end].initiator || protocol_.plain || protocol_.target_counts;
  }
  void start_worker(std::size_t index, const Timeline& timeline, std::vector<std::uint32_t> columns,
                    const WorkerPlace& place);
  void restart(const Timeline& timeline);
  /// Has each worker of a held load call `act(index)` on its own thread, and waits for them.
  void run_on_workers(const std::function<void(std::size_t)>& act);
  WorkerReading read_worker(std::size_t index) const;
  std::vector<std::optional<SampleAggregator::Track>> tracks_of(const WorkerLanes& worker) const;
  void add_fault(FlowEndReport& report, std::size_t worker, Lane lane) const;
  void add_counts(FlowEndReport& report, std::size_t worker, Lane lane) const;
  void add_stats(FlowEndReport& report, const WorkerLanes& worker, Lane lane) const;

  EngineSetup setup_;
  Protocol protocol_;
  std::unique_ptr<JobState> job_;
  std::deque<WorkerLanes> workers_;
  Strings connect_errors_;
  SampleAggregator aggregator_{setup_};
  /// Each active worker has one once a window has ended, and the reports are made from them.
  std::vector<WorkerReading> readings_;
  std::deque<std::function<void()>> requests_;
  bool holds_load_ = false;
  bool has_started_ = false;
  /// The connections have carried an earlier window.
  bool is_restarted_ = false;
};

}  // namespace fabricmark
