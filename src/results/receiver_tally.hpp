#pragma once

#include <map>
#include <set>

#include "base/arithmetic.hpp"
#include "model/processing.hpp"
#include "model/summaries.hpp"
#include "model/window_records.hpp"

namespace fabricmark {

/// What a workload's receivers dropped in their DPDK queues and what they processed, over all
/// windows.
class ReceiverTally {
 public:
  void add(const FlowRecord& flow);
  void add(const WorkerRecord& worker);
  void add(const ProcessingRecord& row);

  /// Fills in the ports' counts, and the figures of the processing.
  void summarise(std::int64_t windows, WorkloadFigures& figures) const;

  /// The processing of these ranks held flows back, or lost messages.
  const std::set<Rank>& limiting_ranks() const { return limiting_ranks_; }
  const std::set<Rank>& wrong_ranks() const { return wrong_ranks_; }
  /// Too little arrived at these ranks, in some window, to fill one call.
  const std::set<Rank>& idle_ranks() const { return idle_ranks_; }
  const std::map<Rank, std::int64_t>& bad_packets() const { return bad_packets_; }

 private:
  std::map<Rank, std::int64_t> bad_packets_;
  std::optional<WideCount> missed_packets_;
  std::optional<WideCount> buffer_shortages_;
  double processed_gbps_ = 0;
  std::optional<double> error_;
  std::set<Rank> limiting_ranks_;
  std::set<Rank> wrong_ranks_;
  std::set<Rank> idle_ranks_;
};

}  // namespace fabricmark
