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
  const FlowMap map(table, workload);
  return count_flows(table.size(), [&](Rank rank) { return map.targets(rank); });
}

FlowCount count_flows(Rank ranks, const std::function<Ranks(Rank)>& targets_of) {
  FlowCount count;
  std::vector<std::int32_t> ends(ranks);
  std::vector<std::int32_t> arriving(ranks);
  for (Rank rank = 0; rank < ranks; ++rank) {
    const auto targets = targets_of(rank);
    count.flows += std::ssize(targets);
    if (!targets.empty())
      count.fewest_initiated = std::min(count.fewest_initiated, std::ssize(targets));
    ends[rank] += static_cast<std::int32_t>(targets.size());
    count.most_on_one_link = std::max(count.most_on_one_link, std::ssize(targets));
    for (const Rank target : targets) {
      ++ends[target];
      count.most_on_one_link = std::max<std::int64_t>(count.most_on_one_link, ++arriving[target]);
    }
  }
  count.most_at_one_rank = *std::max_element(ends.begin(), ends.end());
  count.resting = std::count(ends.begin(), ends.end(), 0);
  return count;
}

}  // namespace fabricmark
