#pragma once

// A case's windows, added up. A live run and `show` feed it the same records, so they cannot
// disagree.

#include <deque>
#include <map>
#include <set>
#include <vector>

#include "model/run_record.hpp"

namespace fabricmark {

/// One flow over all the windows of its case. Small, since there may be millions.
struct FlowTotal {
  Rank src{};
  Rank dst{};
  std::int64_t bytes{};
  std::int64_t ops{};
  /// The windows in which it was connected, and so counted.
  std::int32_t windows{};
  /// The worst of its windows.
  FlowStatus status{};
  bool coarse{};
  bool over_ceiling{};

  bool ok() const { return status == FlowStatus::ok; }
};

struct WorkloadTally {
  WorkloadRecord record;
  /// Sorted by src and dst whenever a window has been closed.
  std::deque<FlowTotal> flows{};
  std::map<std::pair<Rank, Rank>, std::string> causes{};
  std::vector<TotalRecord> windows{};
  /// For each name, the values that ranks used.
  std::map<std::string, std::set<std::string>> effective{};

  std::string cause_of(const FlowTotal& flow) const;
  Rank transmitter(const FlowTotal& flow) const {
    return record.op == Operation::read ? flow.dst : flow.src;
  }
  Rank receiver(const FlowTotal& flow) const {
    return record.op == Operation::read ? flow.src : flow.dst;
  }
};

class CaseTally {
 public:
  CaseTally(const RunHeader& header, std::int32_t case_id);

  // A window's records, and last its WindowRecord, which closes it.
  void add(const FlowRecord& flow);
  void add(const FlowError& error);
  void add(const EffectiveRecord& value);
  void add(const TimingRecord& timing);
  void add(const EventRecord& event) { events_.push_back(event); }
  void add(const WindowRecord& window);

  const CaseRecord& record() const { return record_; }
  const std::vector<WindowRecord>& windows() const { return windows_; }
  const std::vector<WorkloadTally>& workloads() const { return workloads_; }
  const std::vector<EventRecord>& events() const { return events_; }
  const std::set<Rank>& ranks_that_yielded() const { return ranks_that_yielded_; }
  const std::set<Rank>& ranks_without_spare_core() const { return ranks_without_spare_core_; }
  const TimingRecord& latest_starter() const { return latest_starter_; }
  const TimingRecord& most_paused() const { return most_paused_; }

  /// The length of each window, and of all together.
  double window_seconds() const { return windows_.empty() ? 0 : windows_[0].seconds; }
  double seconds() const { return window_seconds() * static_cast<double>(windows_.size()); }
  /// Nullopt unless the flow is ok.
  std::optional<double> gbps(const FlowTotal& flow) const;

 private:
  /// A workload's share of the window that is being added.
  struct Open {
    std::size_t sorted_flows = 0;
    TotalRecord total;
    double bytes = 0;
    double ops = 0;
    bool any_ok = false;
  };

  CaseRecord record_;
  std::vector<WindowRecord> windows_;
  std::vector<WorkloadTally> workloads_;
  std::vector<Open> open_;
  std::vector<EventRecord> events_;
  std::set<Rank> ranks_that_yielded_;
  std::set<Rank> ranks_without_spare_core_;
  TimingRecord latest_starter_;
  TimingRecord most_paused_;
};

}  // namespace fabricmark
