#include "verdict/tally.hpp"

#include <algorithm>
#include <utility>

#include "base/units.hpp"

namespace fabricmark {
namespace {

bool by_ends(const FlowTotal& a, const FlowTotal& b) {
  return std::tie(a.src, a.dst) < std::tie(b.src, b.dst);
}

}  // namespace

std::string WorkloadTally::cause_of(const FlowTotal& flow) const {
  const auto found = causes.find({flow.src, flow.dst});
  return found != causes.end() ? found->second : "";
}

CaseTally::CaseTally(const RunHeader& header, std::int32_t case_id)
    : record_(header.cases.at(case_id)) {
  for (const auto& workload : header.workloads) {
    if (workload.case_id == case_id) workloads_.push_back({workload});
  }
  open_.resize(workloads_.size());
}

void CaseTally::add(const FlowRecord& flow) {
  Open& open = open_.at(flow.workload);
  auto& flows = workloads_[flow.workload].flows;
  const FlowTotal fresh{.src = flow.src, .dst = flow.dst};
  const auto earlier_end = flows.begin() + static_cast<std::ptrdiff_t>(open.sorted_flows);
  const auto earlier = std::lower_bound(flows.begin(), earlier_end, fresh, by_ends);
  FlowTotal& total =
      earlier != earlier_end && !by_ends(fresh, *earlier) ? *earlier : flows.emplace_back(fresh);
  total.bytes += flow.bytes.value_or(0);
  total.ops += flow.ops.value_or(0);
  total.windows += flow.bytes ? 1 : 0;
  if (flow.status > total.status) {
    total.status = flow.status;
    workloads_[flow.workload].causes.erase({flow.src, flow.dst});
  }
  total.coarse = total.coarse || flow.coarse;
  total.over_ceiling = total.over_ceiling || flow.over_ceiling;

  ++open.total.flows;
  open.total.failed_flows += is_failure(flow.status) ? 1 : 0;
  open.any_ok = open.any_ok || flow.status == FlowStatus::ok;
  open.bytes += static_cast<double>(flow.bytes.value_or(0));
  open.ops += static_cast<double>(flow.ops.value_or(0));
}

void CaseTally::add(const FlowError& error) {
  workloads_.at(error.workload).causes.emplace(std::pair(error.src, error.dst), error.cause);
}

void CaseTally::add(const EffectiveRecord& value) {
  for (const auto& one : split(value.value, '/'))
    workloads_.at(value.workload).effective[value.name].insert(one);
}

void CaseTally::add(const TimingRecord& timing) {
  if (timing.yielded) ranks_that_yielded_.insert(timing.rank);
  if (timing.shared_with_main && !timing.yielded) ranks_without_spare_core_.insert(timing.rank);
  if (timing.last_start_us > latest_starter_.last_start_us) latest_starter_ = timing;
  if (timing.paused_us > most_paused_.paused_us) most_paused_ = timing;
}

void CaseTally::add(const WindowRecord& window) {
  windows_.push_back(window);
  for (std::size_t index = 0; index < workloads_.size(); ++index) {
    auto& flows = workloads_[index].flows;
    if (!std::is_sorted(flows.begin(), flows.end(), by_ends))
      std::sort(flows.begin(), flows.end(), by_ends);
    Open open = std::exchange(open_[index], {flows.size(), {}});
    open.total.window = window.window;
    open.total.workload = static_cast<std::int32_t>(index);
    if (open.any_ok) {
      open.total.gbps = gigabits_per_second(open.bytes, window.seconds);
      open.total.mops = open.ops / window.seconds / 1e6;
    }
    workloads_[index].windows.push_back(open.total);
  }
}

std::optional<double> CaseTally::gbps(const FlowTotal& flow) const {
  if (!flow.ok()) return std::nullopt;
  return gigabits_per_second(static_cast<double>(flow.bytes), window_seconds() * flow.windows);
}

}  // namespace fabricmark
