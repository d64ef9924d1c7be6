#include "results/gpu_tally.hpp"

#include <algorithm>

#include "base/arithmetic.hpp"
#include "base/containers.hpp"

#include <utility>

namespace fabricmark {
namespace {

void add_figures(StreamFigures& sum, const StreamFigures& more) {
  if (is_worse(more.status, sum.status)) {
    sum.status = more.status;
    sum.cause = more.cause;
  }
  sum.ops += more.ops;
  sum.seconds += more.seconds;
  sum.total_ops += more.total_ops;
  sum.checked_ops += more.checked_ops;
  sum.corrupt_ops += more.corrupt_ops;
}

/// Adds `row` to the record under `key`, whose `rates` become means over all the time.
template <class Key, class Record, class... Rates>
Record& add_row(std::map<Key, Record>& sums, const Key& key, const Record& row, Rates... rates) {
  const auto [entry, is_new] = sums.emplace(key, row);
  Record& sum = entry->second;
  if (is_new) return sum;
  for (const auto rate : {rates...}) {
    auto& mean = sum.*rate;
    if (mean && row.*rate) {
      mean = (*mean * sum.seconds + *(row.*rate) * row.seconds) / (sum.seconds + row.seconds);
    } else {
      mean.reset();
    }
  }
  add_figures(sum, row);
  sum.window = row.window;
  return sum;
}

}  // namespace

void GpuTally::add(const CollectiveRecord& row) {
  ranks_.insert(row.rank);
  auto& sum = add_row(members_, row.rank, row, &CollectiveRecord::algorithm_gbps,
                      &CollectiveRecord::bus_gbps);
  sum.connect_seconds = std::max(sum.connect_seconds, row.connect_seconds);
  sum.sends = std::max(sum.sends, row.sends);
  sum.receives = std::max(sum.receives, row.receives);
  if (!row.receives) {
    bus_gbps_.push_back(row.bus_gbps);
  } else if (row.algorithm_gbps) {
    at_once_.add(*row.algorithm_gbps * *row.receives, row.seconds);
  }
}

void GpuTally::add(const CopyRecord& row) {
  ranks_.insert({row.from.value_or(row.rank), row.to.value_or(row.rank)});
  add_row(copies_, std::pair(row.from, row.to), row, &CopyRecord::gbps);
  if (row.gbps) at_once_.add(*row.gbps, row.seconds);
}

std::vector<CollectiveRecord> GpuTally::members() const { return values_of(members_); }
std::vector<CopyRecord> GpuTally::copies() const { return values_of(copies_); }

std::vector<GroupSummary> GpuTally::groups() const {
  std::map<Rank, GroupSummary> groups;
  // A group's bus bandwidth is its algorithm bandwidth times this factor. In a pattern, the member
  // with the most flows sets it.
  std::map<Rank, double> factors;
  for (const auto& [rank, member] : members_) {
    GroupSummary& group =
        groups.emplace(member.group, GroupSummary{member.group, member.group_size, member.size})
            .first->second;
    if (is_worse(member.status, group.status)) group.status = member.status;
    if (!member.algorithm_gbps) continue;
    factors[member.group] =
        std::max(factors[member.group], member.bus_gbps.value_or(0) / *member.algorithm_gbps);
    if (group.algorithm_gbps && group.algorithm_gbps <= member.algorithm_gbps) continue;
    group.slowest = rank;
    group.mean_us = member.seconds * 1e6 / static_cast<double>(member.ops);
    group.algorithm_gbps = member.algorithm_gbps;
  }
  for (auto& [leader, group] : groups) {
    if (group.status == FlowStatus::ok && group.algorithm_gbps) {
      group.bus_gbps = *group.algorithm_gbps * factors[leader];
    } else {
      group = {leader, group.group_size, group.size, group.status};
    }
  }
  return values_of(groups);
}

std::optional<GroupSummary> GpuTally::slowest_group() const {
  const auto all = groups();
  const auto slowest = std::ranges::min_element(all, {}, &GroupSummary::bus_gbps);
  if (slowest == all.end() || !slowest->bus_gbps) return std::nullopt;
  return *slowest;
}

std::optional<double> GpuTally::gbps() const {
  if (const auto slowest = slowest_group(); slowest && at_once_gbps_.count == 0)
    return slowest->bus_gbps;
  return at_once_gbps_.value();
}

std::optional<double> GpuTally::close_window() {
  const AtOnce all = std::exchange(at_once_, {});
  const auto members = std::exchange(bus_gbps_, {});
  if (all.has_stream) {
    at_once_gbps_.add(all.gbps());
    return all.gbps();
  }
  // A member without a rate is the lowest.
  return members.empty() ? std::nullopt : std::ranges::min(members);
}

StreamFigures GpuTally::total() const {
  StreamFigures sum;
  for (const auto& [rank, member] : members_) add_figures(sum, member);
  for (const auto& [ends, copy] : copies_) add_figures(sum, copy);
  return sum;
}

void GpuUsages::add(const GpuUsage& row) {
  if (row.busy_share) ++busy_readings_[row.rank];
  const auto [entry, is_new] = usages_.emplace(row.rank, row);
  if (is_new) return;
  GpuUsage& sum = entry->second;
  sum.window = row.window;
  add_to(sum.busy_share, row.busy_share);
  for (const auto least : {&GpuUsage::sm_mhz, &GpuUsage::memory_mhz, &GpuUsage::peer_links}) {
    if (row.*least) sum.*least = std::min((sum.*least).value_or(INT32_MAX), *(row.*least));
  }
  for (const auto figure : {&GpuUsage::celsius, &GpuUsage::pcie_generation, &GpuUsage::pcie_width,
                            &GpuUsage::best_pcie_generation, &GpuUsage::best_pcie_width})
    sum.*figure = std::max(sum.*figure, row.*figure);
  sum.watts = std::max(sum.watts, row.watts);
  sum.add_throttles(row.throttles());
  for (const auto bytes :
       {&GpuUsage::rdma_tx_bytes, &GpuUsage::rdma_rx_bytes, &GpuUsage::interface_tx_bytes})
    add_to(sum.*bytes, row.*bytes);
}

std::vector<GpuUsage> GpuUsages::all() const {
  auto all = values_of(usages_);
  for (GpuUsage& usage : all) {
    if (usage.busy_share) *usage.busy_share /= busy_readings_.at(usage.rank);
  }
  return all;
}

std::optional<WideCount> GpuUsages::sum_of(std::optional<std::int64_t> GpuUsage::*bytes) const {
  std::optional<WideCount> sum;
  for (const auto& [rank, usage] : usages_) add_to(sum, usage.*bytes);
  return sum;
}

}  // namespace fabricmark
