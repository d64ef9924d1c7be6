// This folder moves and measures traffic, whatever the transport. This header is the contract of an
// engine. worker/ runs the threads and the plain loops, per_op/ is the loop that follows single
// operations, job/ the one that runs transfers, and measure/ counts and times them.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "base/wire.hpp"
#include "host/cores.hpp"
#include "model/gpu.hpp"
#include "model/gpu_work.hpp"
#include "model/job_records.hpp"
#include "model/latency.hpp"
#include "model/paths.hpp"
#include "model/processing.hpp"
#include "model/settings_fwd.hpp"
#include "model/window_records.hpp"
#include "traffic/lanes.hpp"
#include "traffic/timeline.hpp"

namespace fabricmark {

/// This rank's end of one flow.
struct FlowEnd {
  Rank peer{};
  bool initiator{};

  /// These are the weights of the initiator's mix, in the order of `kinds_of`.
  std::vector<std::int64_t> weights{};
  /// A retest of one lane gives the ports that the initiator's packets are to have.
  PathKey pinned{};
  /// It carries a job's notices and no data, on its first lane, and is no flow in the results.
  bool for_notices{};

  /// A caller names only its rank and a stream. Those for notices follow those for data.
  std::int32_t first_stream(std::int64_t qps) const {
    return static_cast<std::int32_t>(for_notices ? qps : 0);
  }
};

/// The counts of a workload's flows over the whole cluster.
struct FlowCounts {
  std::int64_t flows = 0;
  /// This is the least count among the ranks that initiate any.
  std::int64_t fewest_initiated = INT64_MAX;
  /// Each direction of a link counts apart.
  std::int64_t most_on_one_link = 0;
};

struct EngineSetup {
  const Workload& workload;
  const WindowSettings& window;
  Rank rank{};
  std::vector<FlowEnd> ends;
  FlowCounts flow_counts;
  std::int64_t qps{};
  bool flow_series{};
  std::optional<double> fastest_link_gbps;
  /// It derives from the workload's seed, the repeat and the round, so another run has the same.
  std::uint64_t seed{};
  /// It differs from that of every other workload and window of the run.
  std::uint64_t salt{};
  Nanos rank_timeout{};
  /// Call it during any long step, or the other ranks take this one for stalled.
  std::function<void()> keep_alive;
  /// Only collectives and copies have a group.
  GroupPart group{};
  /// This is null unless the workload is a job.
  std::shared_ptr<const JobPart> job{};
};

/// What one end saw of a flow's health, as in FlowRecord. Each is null where this end cannot tell.
struct FlowHealth {
  std::optional<std::int64_t> socket_drops;
  std::optional<std::int64_t> reordered_ops;
  std::optional<std::int64_t> duplicate_ops;
  std::optional<double> jitter_us;
  std::optional<std::int64_t> retransmits;
  std::optional<std::int64_t> needless_retransmits;
  std::optional<double> rtt_us;
  std::optional<double> worst_gbps;
  std::optional<double> longest_stall_us;
  std::optional<std::int64_t> queue_drops;
  std::optional<std::int64_t> processing_drops;
};

/// What one report covers.
enum class ReportScope { flow, lane };

/// What one end knows about its flow, or about one lane of it, after the drain.
struct FlowEndReport {
  FlowStatus status{};
  std::string cause;
  /// The counts are null if this end cannot count.
  std::optional<Counts> in_window;
  std::optional<std::int64_t> total_bytes;
  /// This end's count is the flow's goodput, which is so for exactly one of the two ends.
  bool decides{};
  std::int64_t largest_completion{};
  /// At most this much of the count moved before the window: one completion for each lane.
  std::int64_t rounding{};

  std::int64_t total_ops{};
  /// This part of `in_window` was read from the target.
  std::int64_t reverse_bytes{};

  // These times count from the opening of the workload's window.
  Nanos started{};
  /// In an open-ended window, this is when it counted the last operation or chunk.
  std::optional<Nanos> finished{};
  /// This is rounded up to the end of an interval.
  Nanos last_moved{};
  std::optional<Nanos> last_answer{};

  std::int64_t due_ops{};
  std::int64_t posted_ops{};
  std::int64_t checked_bytes{};
  std::int64_t corrupt_ops{};
  /// Validation counts the atomics that the initiator completed, or that the target's memory shows.
  std::optional<std::uint64_t> atomics{};
  /// The path is described for a fault that shows only when the ends compare their counts.
  std::string path{};
  FlowHealth health{};
  /// Only a lane's report has a key, and only at its initiator.
  PathKey key{};
  /// The lane broke in mid-window. Only both ends together know whether it had worked, so `cause`
  /// does not say, nor name the path.
  bool broke{};
  /// It had seemed to work for this long, if it moved anything.
  std::optional<Nanos> lasted{};
  /// Its connection was kept from a window in which it worked.
  bool worked_earlier{};

  static auto members(auto& self) {
    return std::tie(self.status, self.cause, self.in_window, self.total_bytes, self.decides,
                    self.largest_completion, self.rounding, self.total_ops, self.reverse_bytes,
                    self.started, self.finished, self.last_moved, self.last_answer, self.due_ops,
                    self.posted_ops, self.checked_bytes, self.corrupt_ops, self.atomics, self.path,
                    self.health, self.key, self.broke, self.lasted, self.worked_earlier);
  }
};

/// What an engine knows after the drain, beyond its flows. The caller fills in the keys.
struct EngineRecords {
  std::vector<OperationRecord> operations;
  std::vector<LatencyRecord> latencies;
  std::vector<HistogramRecord> histograms;
  std::vector<WaitRecord> waits;
  std::vector<CollectiveRecord> collectives;
  std::vector<CopyRecord> copies;
  /// There is one for each of the rank's outgoing transfers, whatever became of it.
  std::vector<TransferRecord> transfers;
  std::vector<ProcessingRecord> processing;
};

struct WorkerPlace {
  Cores cores;
  bool yields{};
};

/// What a port of DPDK has counted of the packets that it did not deliver.
struct PortDrops {
  std::int64_t missed{};
  std::int64_t bad{};
  std::int64_t buffer_shortages{};
};

/// How a worker kept time, on this rank's clock.
struct WorkerTiming {
  bool sends{};
  Nanos started{};
  /// A sender ceased to post at this time.
  Nanos stopped{};
  Nanos paused{};
  std::optional<double> cpu_share;
  std::optional<double> busy_share;
  std::optional<PortDrops> port_drops{};
};

/// What an engine hands over while its window runs. The caller fills in the keys.
struct SampleBatch {
  std::vector<Sample> samples;
  std::vector<LatencySample> latency_samples;
  Strings events;
};

/// How a rank's part of a job stands. It is a few milliseconds old.
struct JobProgress {
  /// It grows whenever a transfer becomes due, or a chunk or notice moves.
  std::int64_t events{};
  /// Something is in flight or waits for the clock. Otherwise only another rank can give it work.
  bool is_busy{};

  void operator+=(const JobProgress& more) {
    events += more.events;
    is_busy = is_busy || more.is_busy;
  }
};

/// How the lanes of a load stand that is held past its window.
enum class HeldLanes { moving, undecided, broken };

inline HeldLanes worse_of(HeldLanes a, HeldLanes b) {
  return a == HeldLanes::broken || b == HeldLanes::moving ? a : b;
}

/// One workload on one rank, for one window or a series of them. Its constructor prepares, and the
/// main thread then calls the members in this order; its destructor abandons it at any point. A
/// flow that fails is a result. An exception means that the run cannot go on.
class Engine {
 public:
  virtual ~Engine() = default;

  /// Returns, for each end, what the flow's other end needs to reach it.
  virtual std::vector<Bytes> addresses() const = 0;
  /// Takes the other ends' addresses. On return this rank is ready to receive.
  virtual void connect(const std::vector<Bytes>& remote) = 0;
  /// With `ece`, takes the addresses again, now with the options that the targets settled on.
  virtual void accept(const std::vector<Bytes>& /*remote*/) {}

  /// Counts the threads that need a place, with those of `process`.
  virtual std::size_t worker_count() const = 0;
  /// A job times its flows' round trips while nothing else runs. Its workers answer the probes of
  /// others until `end_probing`, which is for when every rank `has_probed`. That takes a bounded
  /// time.
  virtual void begin_probing(std::span<const WorkerPlace> /*places*/) {}
  virtual bool has_probed() const { return true; }
  virtual void end_probing() {}
  /// Has the next window's load go on after its cool-down, until `release_load`. Only a plain
  /// workload on a reliable transport can do this, since other figures are whole only once drained.
  virtual void hold_load() {}
  /// If a load is held, only the counting starts anew.
  virtual void start(const Timeline& timeline, std::span<const WorkerPlace> places) = 0;
  /// It is called every few milliseconds while the workers run, and once after `stop`.
  virtual void collect(SampleBatch& batch) = 0;
  /// Takes the figures of a window whose cool-down has ended, while its load goes on. They can be
  /// reported, with no drain or `stop`, if every lane has moved since the window closed.
  virtual HeldLanes read_held_load() { return HeldLanes::broken; }
  virtual void release_load() {}
  /// Says whether all that this rank sent has arrived or been given up.
  virtual bool drained() const = 0;
  virtual JobProgress job_progress() const { return {}; }
  /// Leaves a job's transfers as they stand. It has drained once what is in flight has arrived.
  virtual void cut_off() {}
  /// Ends the workers, once every rank has drained.
  virtual void stop() = 0;

  /// Where flows share a receive queue, takes what each end's peer has sent on each of its streams.
  virtual void take_sent_counts(const std::vector<std::vector<std::int64_t>>& /*counts*/) {}
  /// Returns the reports by end, and those of lanes then by stream.
  virtual std::vector<FlowEndReport> reports(ReportScope scope) const = 0;
  virtual EngineRecords records() const = 0;
  virtual std::vector<WorkerTiming> worker_timings() const = 0;
  /// Returns what it chose, or was granted, where the settings left it open.
  virtual StringMap effective() const = 0;
  virtual void close() = 0;
};

}  // namespace fabricmark
