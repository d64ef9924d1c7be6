// Collectives, copies and the GPUs' own state, added up over a case's windows.
#pragma once

#include <map>
#include <set>
#include <vector>

#include <algorithm>
#include "base/arithmetic.hpp"
#include "model/gpu.hpp"

namespace fabricmark {

/// One group of an NCCL workload. Its figures are those of its slowest member.
struct GroupSummary {
  Rank group{};
  std::int32_t group_size{};
  std::int64_t size{};
  /// It has the status of its worst member.
  FlowStatus status{};
  std::optional<Rank> slowest;
  std::optional<double> mean_us;
  std::optional<double> algorithm_gbps;
  std::optional<double> bus_gbps;

  static constexpr auto columns() {
    using R = GroupSummary;
    return std::tuple{column("group", &R::group, "", ""),
                      column("group_size", &R::group_size, "", ""),
                      column("size", &R::size, "", ""),
                      column("status", &R::status, "", ""),
                      column("slowest", &R::slowest, "", ""),
                      column("mean_us", &R::mean_us, "", ""),
                      column("algorithm_gbps", &R::algorithm_gbps, "", ""),
                      column("bus_gbps", &R::bus_gbps, "", "")};
  }
};

/// The members or copies of one workload. Each record sums its windows, under the last's number.
class GpuTally {
 public:
  void add(const CollectiveRecord& row);
  void add(const CopyRecord& row);

  /// The members are sorted by rank, and the copies by source and then target.
  std::vector<CollectiveRecord> members() const;
  std::vector<CopyRecord> copies() const;
  std::vector<GroupSummary> groups() const;
  /// Returns the group with the lowest bus bandwidth, if every group has one.
  std::optional<GroupSummary> slowest_group() const;
  /// Copies and patterns give the sum of all that ran at once, in an average window. A collective
  /// gives the bus bandwidth of its slowest group.
  std::optional<double> gbps() const;
  /// Ends a window, and returns the same figure for it alone.
  std::optional<double> close_window();
  /// Returns the counts of all streams together.
  StreamFigures total() const;
  bool has_rank(Rank rank) const { return ranks_.contains(rank); }

 private:
  /// A stream that finishes early leaves the others more, so their rates must not simply be added.
  struct AtOnce {
    double gigabits = 0;
    double longest_seconds = 0;
    bool has_stream = false;

    void add(double gbps, double seconds) {
      has_stream = true;
      gigabits += gbps * seconds;
      longest_seconds = std::max(longest_seconds, seconds);
    }
    double gbps() const { return gigabits / longest_seconds; }
  };

  std::map<Rank, CollectiveRecord> members_;
  std::map<std::pair<std::optional<Rank>, std::optional<Rank>>, CopyRecord> copies_;
  /// This is the mean of `at_once_` over the closed windows.
  Mean at_once_gbps_;
  AtOnce at_once_;
  /// The members of a collective had these bus bandwidths in the open window.
  std::vector<std::optional<double>> bus_gbps_;
  std::set<Rank> ranks_;
};

/// The state of each rank's GPU over a case: the extremes, the sums of bytes, and the mean use.
class GpuUsages {
 public:
  void add(const GpuUsage& row);
  std::vector<GpuUsage> all() const;
  /// Sums the ports that can count, and gives nullopt if none can.
  std::optional<WideCount> sum_of(std::optional<std::int64_t> GpuUsage::*bytes) const;

 private:
  std::map<Rank, GpuUsage> usages_;
  std::map<Rank, int> busy_readings_;
};

}  // namespace fabricmark
