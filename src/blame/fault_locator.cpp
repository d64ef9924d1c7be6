#include "blame/fault_locator.hpp"

#include <algorithm>

namespace fabricmark {

FaultLocator::FaultLocator(const std::vector<Endpoint>& endpoints,
                           const std::vector<CableRecord>& cables, BlameParameters parameters,
                           std::vector<Observation> observations, std::vector<TraceRecord> traces)
    : endpoints_(endpoints),
      cables_(cables),
      parameters_(std::move(parameters)),
      observations_(std::move(observations)),
      traces_(std::move(traces)) {
  fabric_.emplace(endpoints_, cables_, traces_);
  map_observations();
}

void FaultLocator::map_observations() {
  accused_.clear();
  for (const Finding& finding : parameters_.known_faults) {
    if (const auto part = part_named_by(*fabric_, finding)) accused_.push_back(*part);
  }
  sharing_ = find_sharing(*fabric_, observations_, parameters_.verbs);
  evidence_.emplace(*fabric_, parameters_, observations_, sharing_);
}

void FaultLocator::add_traces(const std::vector<TraceRecord>& traces) {
  traces_.insert(traces_.end(), traces.begin(), traces.end());
  if (!fabric_->add_traces(traces)) fabric_.emplace(endpoints_, cables_, traces_);
  map_observations();
}

void FaultLocator::add_retests(const std::vector<Observation>& observations,
                               std::map<Rank, std::int64_t> link_downs) {
  parameters_.link_downs = std::move(link_downs);
  observations_.insert(observations_.end(), observations.begin(), observations.end());
  std::ranges::copy(find_sharing(*fabric_, observations, parameters_.verbs),
                    std::back_inserter(sharing_));
  evidence_.emplace(*fabric_, parameters_, observations_, sharing_);
}

}  // namespace fabricmark
