#include "blame/fault_locator.hpp"

#include <algorithm>

namespace fabricmark {

FaultLocator::FaultLocator(const std::vector<Endpoint>& endpoints,
                           const std::vector<CableRecord>& cables, BlameTerms terms,
                           std::vector<Observation> observations, std::vector<TraceRecord> traces)
    : endpoints_(endpoints),
      cables_(cables),
      terms_(std::move(terms)),
      observations_(std::move(observations)),
      traces_(std::move(traces)) {
  fabric_.emplace(endpoints_, cables_, traces_);
  map_observations();
}

void FaultLocator::map_observations() {
  accused_.clear();
  for (const Finding& finding : terms_.known_faults) {
    if (const auto part = part_named_by(*fabric_, finding)) accused_.push_back(*part);
  }
  sharing_ = find_sharing(*fabric_, observations_, terms_.verbs);
  evidence_.emplace(*fabric_, terms_, observations_, sharing_);
}

void FaultLocator::add_traces(const std::vector<TraceRecord>& traces) {
  traces_.insert(traces_.end(), traces.begin(), traces.end());
  if (!fabric_->add_traces(traces)) fabric_.emplace(endpoints_, cables_, traces_);
  map_observations();
}

void FaultLocator::add_retests(const std::vector<Observation>& observations,
                               std::map<Rank, std::int64_t> link_downs) {
  terms_.link_downs = std::move(link_downs);
  observations_.insert(observations_.end(), observations.begin(), observations.end());
  std::ranges::copy(find_sharing(*fabric_, observations, terms_.verbs),
                    std::back_inserter(sharing_));
  evidence_.emplace(*fabric_, terms_, observations_, sharing_);
}

}  // namespace fabricmark
