#include "cli/flow_count.hpp"

#include "patterns/group_map.hpp"
#include "transport/transport_info.hpp"

namespace fabricmark {
namespace {

FlowCount count_in_groups(const EndpointTable& table, const Workload& workload) {
  FlowCount count{.resting = table.size(), .fewest_initiated = 1};
  for (const Ranks& targets : targets_in_groups(table, workload, 0))
    count.flows += std::ssize(targets);
  const GroupMap map(table, workload);
  const bool has_many_peers =
      transport_info(workload.settings.transport).traffic == Traffic::copies &&
      (workload.settings.op == Operation::all_to_all || workload.settings.op == Operation::gather);
  for (const Ranks& members : map.groups()) {
    count.resting -= std::ssize(members);
    count.most_at_one_rank =
        std::max(count.most_at_one_rank, has_many_peers ? std::ssize(members) : 1);
  }
  return count;
}

}  // namespace

std::vector<Ranks> targets_in_groups(const EndpointTable& table, const Workload& workload,
                                     std::int64_t round) {
  const GroupMap map(table, workload, round);
  std::vector<Ranks> targets(table.size());
  if (transport_info(workload.settings.transport).traffic != Traffic::copies) return targets;
  for (Rank rank = 0; rank < table.size(); ++rank) targets[rank] = map.part_of(rank).targets;
  return targets;
}

std::optional<double> share_leaving_switch(const EndpointTable& table, const Workload& workload) {
  constexpr std::int64_t enough = 4'000'000;
  const auto rounds = rounds_of(table, workload);
  std::int64_t known = 0;
  std::int64_t leaving = 0;
  const auto stride = 1 + rounds * table.size() / enough;
  for (std::int64_t round = 0; round < rounds; round += stride) {
    const FlowMap map(table, workload, round);
    for (Rank src = 0; src < table.size();) {
      const auto targets = map.targets(src);
      for (const Rank dst : targets) {
        if (table.info(src).switch_name.empty() || table.info(dst).switch_name.empty()) continue;
        ++known;
        leaving += table.info(src).switch_name != table.info(dst).switch_name ? 1 : 0;
      }
      src += static_cast<Rank>(1 + std::ssize(targets) * table.size() / enough);
    }
  }
  return known > 0 ? std::optional(static_cast<double>(leaving) / static_cast<double>(known))
                   : std::nullopt;
}

FlowCount count_flows(const EndpointTable& table, const Workload& workload) {
  if (!follows_pattern(workload.settings)) return count_in_groups(table, workload);
  return count_flows(FlowMap(table, workload).ends());
}

FlowCount count_flows(const std::vector<FlowEnds>& ranks) {
  FlowCount count;
  for (const auto& [initiated, targeted] : ranks) {
    count.flows += initiated;
    if (initiated > 0) count.fewest_initiated = std::min(count.fewest_initiated, initiated);
    count.most_on_one_link = std::max({count.most_on_one_link, initiated, targeted});
    count.most_at_one_rank = std::max(count.most_at_one_rank, initiated + targeted);
    count.resting += initiated + targeted == 0 ? 1 : 0;
  }
  return count;
}

}  // namespace fabricmark
