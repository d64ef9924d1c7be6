#include "verdict/blame/isolation.hpp"

#include <fmt/core.h>

#include "base/ranges.hpp"

namespace fabricmark {

std::pair<int, int> Isolation::rails_of(const FlowTotal& flow) const {
  const int src = fabric_->rail_of(flow.src);
  const int dst = fabric_->rail_of(flow.dst);
  return {std::min(src, dst), std::max(src, dst)};
}

Isolation::Isolation(const Fabric& fabric, const std::vector<WorkloadTally>& workloads)
    : fabric_(&fabric) {
  const auto is_dead = [](const FlowTotal& flow) {
    return is_failure(flow.status) && flow.status != FlowStatus::corrupt;
  };
  std::vector<bool> works(fabric.size());
  std::set<std::pair<int, int>> connected;
  for (const WorkloadTally& workload : workloads) {
    for (const FlowTotal& flow : workload.flows) {
      if (is_dead(flow)) continue;
      works[flow.src] = works[flow.dst] = true;
      if (const auto rails = rails_of(flow); rails.first != rails.second) connected.insert(rails);
    }
  }
  some_connect_ = !connected.empty();
  for (const WorkloadTally& workload : workloads) {
    for (const FlowTotal& flow : workload.flows) {
      if (!is_dead(flow) || !works[flow.src] || !works[flow.dst]) continue;
      const auto rails = rails_of(flow);
      if (rails.first == rails.second || connected.contains(rails)) continue;
      apart_.insert(rails);
      ++flows_;
    }
  }
  // One flow is a path.
  if (flows_ < 2) apart_.clear();
}

std::optional<Finding> Isolation::finding(std::int32_t case_id) const {
  if (apart_.empty()) return std::nullopt;
  std::map<int, std::vector<int>> unreached;
  std::vector<int> rails;
  for (const auto& [lower, higher] : apart_) {
    unreached[lower].push_back(higher);
    rails.insert(rails.end(), {lower, higher});
  }
  Strings pieces;
  for (const auto& [rail, others] : unreached)
    pieces.push_back(fmt::format("rail {} and {}", rail, fold_numbers(others)));
  return Finding{.case_id = case_id,
                 .kind = FindingKind::isolated_rails,
                 .direction = Direction::both,
                 .evidence = fmt::format(
                     "nothing passes between {}: {} failed between NICs that work otherwise",
                     some_connect_ ? join(pieces, "; ") : "rails " + fold_numbers(rails),
                     counted(flows_, "flow")),
                 .next_step =
                     "if the rails are meant to be apart, set rails to same; if not, check the "
                     "routes and the spine",
                 .severity = Verdict::fail,
                 .part = PartKind::cluster};
}

}  // namespace fabricmark
