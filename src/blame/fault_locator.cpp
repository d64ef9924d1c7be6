#include "blame/fault_locator.hpp"

#include <algorithm>

#include "fabric/reroutes.hpp"

namespace fabricmark {

FaultLocator::FaultLocator(const std::vector<Endpoint>& endpoints, const FabricMap& map,
                           BlameParameters parameters, std::vector<Observation> observations,
                           std::vector<TraceRecord> traces, TableReadings readings)
    : endpoints_(endpoints),
      map_(map),
      parameters_(std::move(parameters)),
      observations_(std::move(observations)),
      traces_(std::move(traces)),
      readings_(std::move(readings)) {
  fabric_.emplace(endpoints_, map_, traces_, readings_);
  map_observations();
}

void FaultLocator::map_observations() {
  accused_.clear();
  for (const Finding& finding : parameters_.known_faults) {
    if (const auto part = part_named_by(*fabric_, finding)) accused_.push_back(*part);
  }
  parameters_.degraded_links.clear();
  for (Finding cable : parameters_.degraded_cables) {
    for (int direction = 0; direction < 2; ++direction) {
      if (const auto part = part_named_by(*fabric_, cable))
        parameters_.degraded_links.insert(part->index);
      std::swap(cable.switch_name, cable.peer_switch);
      std::swap(cable.port, cable.peer_port);
    }
  }
  sharing_ = find_sharing(*fabric_, observations_, parameters_.verbs);
  evidence_.emplace(*fabric_, parameters_, observations_, sharing_);
}

void FaultLocator::add_traces(const std::vector<TraceRecord>& traces) {
  traces_.insert(traces_.end(), traces.begin(), traces.end());
  if (!fabric_->add_traces(traces)) fabric_.emplace(endpoints_, map_, traces_, readings_);
  map_observations();
}

std::vector<RerouteRecord> FaultLocator::add_tables(const FabricMap& now, std::int32_t window) {
  auto rows = find_reroutes(map_, readings_.reroutes, now, window);
  if (rows.back().switch_name.empty()) return rows;
  readings_.reroutes.insert(readings_.reroutes.end(), rows.begin(), rows.end());
  fabric_.emplace(endpoints_, map_, traces_, readings_);
  map_observations();
  return rows;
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
