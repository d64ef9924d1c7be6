// One workload's windows, added up.
#pragma once

#include <cmath>
#include <deque>
#include <functional>
#include <map>
#include <set>
#include <vector>

#include "model/operations.hpp"
#include "model/run_record.hpp"
#include "results/extra_counts.hpp"
#include "results/flow_totals.hpp"
#include "results/gpu_tally.hpp"
#include "results/host_evidence.hpp"
#include "results/job_tally.hpp"
#include "results/receiver_tally.hpp"
#include "results/window_series.hpp"
#include "transport/transport_info.hpp"

namespace fabricmark {

/// The counts that only some flows have, kept apart so that FlowTotal stays small.
struct FlowDetail {
  FlowExtraCounts extras;
  Histogram latency;
};

/// The sum of one endpoint's flows in one direction.
struct DirectionTotal {
  double bytes = 0;
  /// This leaves out one message of each flow, which may have moved before the window opened.
  double certain_bytes = 0;
  /// Only the windows in which it had a flow count.
  double seconds = 0;
  /// It is the transmitter, or the receiver, of so many flows.
  int flows = 0;
  bool has_flow = false;
  bool has_working_flow = false;
};

/// The sum of the rounds of one repeat.
struct RepeatTotal {
  double bytes = 0;
  double seconds = 0;
  bool any_ok = false;
  LatencyFigures latency;

  std::optional<double> gbps() const {
    return any_ok ? std::optional(gigabits_per_second(bytes, seconds)) : std::nullopt;
  }
};

/// How long others waited for one rank, in lock-step.
struct StragglerWaits {
  /// These ranks have waited for it.
  std::set<Rank> waiting;
  std::int64_t times_last = 0;
  double waited_us = 0;
  std::int64_t times_given_up = 0;
};

/// A stream is a flow, a rank's part in a collective, or a series of GPU copies. This is what all
/// three have in common, over the windows of their case.
struct StreamResult {
  /// The data left and reached these ranks. Nullopt is host memory, and a collective has only
  /// `from`.
  std::optional<Rank> from;
  std::optional<Rank> to;
  FlowStatus status{};
  /// This is the goodput, or a collective's bus bandwidth. It is nullopt unless the stream is ok.
  std::optional<double> gbps;
};

struct StreamCounts {
  std::int64_t all{};
  std::int64_t failed{};
  std::int64_t starved{};
  std::int64_t unconfirmed{};
};

/// All the windows of one workload, added up.
struct WorkloadTally {
  WorkloadRecord record;
  FlowTotals flows{};
  std::deque<FlowDetail> details{};
  std::map<std::pair<Rank, Rank>, std::string> causes{};
  /// These two are indexed by rank.
  std::vector<DirectionTotal> tx{};
  std::vector<DirectionTotal> rx{};
  /// Each host transmitted and received so long. Its endpoints may take turns over the rounds.
  std::map<std::string, std::pair<double, double>> host_seconds{};
  WindowSeries<TotalRecord> windows{};
  WindowSeries<RepeatTotal> repeats{};
  /// The ranks used these values of each setting.
  std::map<std::string, std::set<std::string>> effective{};
  /// Each value of each setting has the lists of the ranks that used it.
  std::map<std::string, std::map<std::string, std::set<std::string>>> effective_ranks{};

  /// In some window an endpoint both transmitted and received.
  bool two_way{};
  bool paced{};
  bool lossy{};
  bool validated{};
  WorkloadExtraCounts extras{};
  std::map<MessageKind, WideCount> operations{};
  std::map<std::pair<Timed, MessageKind>, Histogram> latencies{};
  /// These are the whole cluster's latency rows for the last window.
  std::vector<LatencyRecord> window_latencies{};
  std::map<Rank, StragglerWaits> straggler_waits{};
  WorkerRecord busiest{};
  std::optional<double> most_cpu_share{};
  std::set<Rank> saturated_ranks{};
  WorkloadCeilings ceilings{};
  /// Collectives and copies keep their own columns here, and have no `flows`.
  GpuTally gpus{};
  JobTally job{};
  ReceiverTally receivers{};
  /// Some stream carried data in the last window.
  bool carried_data{};

  Traffic traffic() const { return transport_info(record.transport).traffic; }
  /// The members of a group finish together, so where rates count, `by_group` visits each group as
  /// one stream, from its slowest member.
  void for_each_stream(bool by_group, const std::function<void(const StreamResult&)>& visit) const;
  StreamCounts count_streams() const;
  const DirectionTotal& at(NicSide side) const {
    return (side.direction == Direction::tx ? tx : rx)[side.rank];
  }
  /// Every side that had a flow has a ceiling.
  bool has_all_ceilings() const {
    return std::ranges::all_of(all_sides(std::ssize(tx)), [&](NicSide side) {
      return !at(side).has_flow || ceilings.of(side);
    });
  }
  double seconds() const;
  /// Returns the value of this setting if the rank used only one, and else nothing.
  std::string used_by(Rank rank, const std::string& name) const;
  /// The endpoint had a flow, a copy or a part in a collective.
  bool has_part(Rank rank) const {
    return tx[rank].has_flow || rx[rank].has_flow || gpus.has_rank(rank);
  }
  /// Covers all kinds of message, or one. In a closed loop an operation is posted when it is due.
  LatencyFigures latency(Timed timed, std::optional<MessageKind> kind = std::nullopt) const;
  const FlowDetail& detail_of(const FlowTotal& flow) const;
  std::string cause_of(const FlowTotal& flow) const;
  KeyedPath path_of(const FlowTotal& flow) const { return {transmitter(flow), receiver(flow)}; }
  Rank transmitter(const FlowTotal& flow) const {
    return record.op == Operation::read ? flow.dst : flow.src;
  }
  Rank receiver(const FlowTotal& flow) const {
    return record.op == Operation::read ? flow.src : flow.dst;
  }
};

/// Adds one window's records to a workload's tally, and holds its sums until it is closed.
class WindowAccumulator {
 public:
  explicit WindowAccumulator(const std::vector<Endpoint>& endpoints)
      : endpoints_(&endpoints), tx_(endpoints.size()), rx_(endpoints.size()) {}

  void add(WorkloadTally& workload, const FlowRecord& flow);
  /// Returns the histogram of a stored row, or null for the cluster's rows, which are sums.
  Histogram* histogram_for(WorkloadTally& workload, const LatencyKey& key);
  void close(WorkloadTally& workload, const WindowRecord& window);

 private:
  /// The time from the earliest start of some flows to their latest end.
  struct Span {
    double start = INFINITY;
    double end = -INFINITY;

    void include(const FlowRecord& flow);
    void include(const Span& other);
    double seconds() const { return std::max(end - start, 0.0); }
  };

  struct Sums {
    TotalRecord total;
    Span span;
    double bytes = 0;
    double ops = 0;
    bool any_ok = false;
  };

  void add_to_sides(WorkloadTally& workload, const FlowRecord& flow);
  void close_sides(WorkloadTally& workload);
  void close_latencies(WorkloadTally& workload, const WindowRecord& window);

  const std::vector<Endpoint>* endpoints_;
  Sums sums_;
  std::vector<Span> tx_;
  std::vector<Span> rx_;
  std::map<std::pair<Timed, MessageKind>, Histogram> latencies_;
  Histogram repeat_latency_;
};

}  // namespace fabricmark
