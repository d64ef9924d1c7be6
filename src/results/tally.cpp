#include "results/tally.hpp"

#include "results/summary.hpp"
#include "transport/transport_info.hpp"

namespace fabricmark {

CaseTally::CaseTally(const RunHeader& header, std::int32_t case_id, bool observations)
    : header_(&header), record_(header.cases.at(case_id)), log_(header.endpoints, observations) {
  const std::vector<DirectionTotal> sides(header.endpoints.size());
  for (const auto& workload : header.workloads) {
    if (workload.case_id == case_id)
      workloads_.push_back({.record = workload, .tx = sides, .rx = sides});
  }
  open_.assign(workloads_.size(), WindowAccumulator(header.endpoints));
}

void CaseTally::add(const FlowRecord& flow) {
  workloads_.at(flow.workload).receivers.add(flow);
  open_.at(flow.workload).add(workloads_[flow.workload], flow);
  log_.add(flow, workloads_[flow.workload].record);
}

void CaseTally::add(const CeilingRecord& ceiling) {
  workloads_.at(ceiling.workload).ceilings.add(ceiling);
  log_.add(ceiling);
}

void CaseTally::add(const CounterRecord& counter) {
  evidence_.add(counter);
  log_.add(counter);
}

void CaseTally::add(const PortTraffic& traffic) {
  evidence_.add(traffic);
  log_.add(traffic);
}

void CaseTally::add(const LatencyRecord& latency) {
  log_.add(latency);
  if (auto* histogram =
          open_.at(latency.workload).histogram_for(workloads_[latency.workload], latency))
    histogram->add_moments(latency.moments());
}

void CaseTally::add(const HistogramRecord& bucket) {
  if (auto* histogram =
          open_.at(bucket.workload).histogram_for(workloads_[bucket.workload], bucket))
    histogram->add_to_bucket(Histogram::bucket_of(bucket.from_ns), bucket.count);
}

void CaseTally::add(const WorkerRecord& worker) {
  log_.add(worker);
  WorkloadTally& workload = workloads_.at(worker.workload);
  workload.receivers.add(worker);
  workload.most_cpu_share = std::max(workload.most_cpu_share, worker.cpu_share);
  if (worker.busy_share > workload.busiest.busy_share) workload.busiest = worker;
  if (worker.is_saturated()) workload.saturated_ranks.insert(worker.rank);
}

void CaseTally::add(const WaitRecord& wait) {
  StragglerWaits& straggler_wait = workloads_.at(wait.workload).straggler_waits[wait.peer];
  straggler_wait.waiting.insert(wait.rank);
  straggler_wait.times_last += wait.times_last;
  straggler_wait.waited_us += wait.waited_us;
  straggler_wait.times_given_up += wait.times_given_up;
}

void CaseTally::add(const FlowError& error) {
  workloads_.at(error.workload).causes.emplace(std::pair(error.src, error.dst), error.cause);
}

void CaseTally::add(const EffectiveRecord& value) {
  WorkloadTally& workload = workloads_.at(value.workload);
  for (const auto& one : split(value.value, '/')) {
    workload.effective[value.name].insert(one);
    workload.effective_ranks[value.name][one].insert(value.ranks);
  }
}

void CaseTally::add(const TimingRecord& timing) {
  log_.add(timing);
  if (timing.yielded) ranks_that_yielded_.insert(timing.rank);
  if (timing.shared_with_main && !timing.yielded) ranks_without_spare_core_.insert(timing.rank);
  if (timing.last_start_us > latest_starter_.last_start_us) latest_starter_ = timing;
  if (timing.paused_us > most_paused_.paused_us) most_paused_ = timing;
}

void CaseTally::add(const WindowRecord& window) {
  closed_ = window.opened_unix_ns + static_cast<Nanos>(window.seconds * second);
  windows_.push_back(window);
  log_.close_window(window);
  for (std::size_t index = 0; index < workloads_.size(); ++index)
    open_[index].close(workloads_[index], window);
}

void CaseTally::add_retest(const CaseTally& retest, RetestTraffic traffic) {
  log_.add_retest(retest.log_, traffic);
  closed_ = retest.closed_;
  if (!has_flows(workloads_[0].record.transport))
    retested_collectives_.push_back(retest.workloads_[0].gpus.members());
}

const WorkloadSummary& CaseTally::summary(const WorkloadTally& workload) const {
  WorkloadSummary& its = summaries_[workload.record.workload];
  if (its.windows != std::ssize(windows_) || its.endpoints.size() != header_->endpoints.size())
    its = summarise(*this, workload, *header_);
  return its;
}

double CaseTally::seconds() const {
  double sum = 0;
  for (const WindowRecord& window : windows_) sum += window.seconds;
  return sum;
}

}  // namespace fabricmark
