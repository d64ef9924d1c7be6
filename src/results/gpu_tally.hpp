// Collectives, copies and the GPUs' own state, added up over a case's windows.
#pragma once

#include <map>
#include <set>
#include <vector>

#include <algorithm>
#include "model/gpu.hpp"

namespace fabricmark {

/// One group of an NCCL workload. Its figures are those of its slowest member.
struct GroupSummary {
  Rank group{};
  std::int32_t group_size{};
  std::int64_t size{};
  /// The worst of its members'.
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

/// One workload's. Each record stands for all its windows, and has the last one's number.
class GpuTally {
 public:
  void add(const CollectiveRecord& row);
  void add(const CopyRecord& row);

  /// By rank.
  std::vector<CollectiveRecord> members() const;
  /// By source and then target.
  std::vector<CopyRecord> copies() const;
  std::vector<GroupSummary> groups() const;
  /// The group with the lowest bus bandwidth; nullopt unless all have one.
  std::optional<GroupSummary> slowest_group() const;
  /// For copies or a pattern, the sum over all that ran at once, in an average window. For a
  /// collective, the bus bandwidth of the slowest group.
  std::optional<double> gbps() const;
  /// The same in one window.
  std::optional<double> gbps_in(std::int32_t window) const;
  /// Counts over all streams.
  StreamFigures total() const;
  bool has_rank(Rank rank) const { return ranks_.contains(rank); }

 private:
  /// A stream that finishes early leaves the others more, so their rates must not simply be added.
  struct AtOnce {
    double gigabits = 0;
    double longest_seconds = 0;

    void add(double gbps, double seconds) {
      gigabits += gbps * seconds;
      longest_seconds = std::max(longest_seconds, seconds);
    }
    double gbps() const { return gigabits / longest_seconds; }
  };

  std::map<Rank, CollectiveRecord> members_;
  std::map<std::pair<std::optional<Rank>, std::optional<Rank>>, CopyRecord> copies_;
  std::map<std::int32_t, AtOnce> at_once_by_window_;
  /// Of a collective. Nullopt where a member has none.
  std::map<std::int32_t, std::optional<double>> lowest_bus_by_window_;
  std::set<Rank> ranks_;
};

/// By rank: the extremes over the windows, the sums of the bytes, and the mean of the use.
class GpuUsages {
 public:
  void add(const GpuUsage& row);
  std::vector<GpuUsage> all() const;
  /// Over the ports that can count; nullopt if none can.
  std::optional<WideCount> sum_of(std::optional<std::int64_t> GpuUsage::*bytes) const;

 private:
  std::map<Rank, GpuUsage> usages_;
  std::map<Rank, int> busy_readings_;
};

}  // namespace fabricmark
