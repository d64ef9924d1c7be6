#include "patterns/group_map.hpp"

#include <fmt/core.h>
#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "base/error.hpp"
#include "patterns/selection.hpp"
#include "transport/transport_info.hpp"

namespace fabricmark {
namespace {

bool has(const Ranks& ranks, Rank rank) { return std::ranges::binary_search(ranks, rank); }

bool is_pairwise(const WorkloadSettings& settings) {
  return transport_info(settings.transport).traffic == Traffic::copies &&
         (settings.op == Operation::write || settings.op == Operation::read);
}

}  // namespace

GroupMap::GroupMap(const EndpointTable& table, const Workload& workload, std::int64_t round,
                   const std::vector<int>& numbers)
    : table_(table), workload_(workload), round_(round) {
  const WorkloadSettings& settings = workload.settings;
  if (follows_pattern(settings)) flows_.emplace(table, workload, round, numbers);
  const PatternInput input(table, workload, round);
  const Grouping grouping = grouping_of(settings);
  std::map<std::string, Ranks> by_key;
  // Two processes would take turns on a GPU, even in different groups.
  std::set<std::pair<std::string, std::string>> gpus_in_groups;
  for (Rank rank = 0; rank < table.size(); ++rank) {
    if (input.may_initiate[rank] == 0 && !(flows_ && input.may_be_target[rank] != 0)) continue;
    const EndpointInfo& info = table.info(rank);
    if (info.gpu.empty() || gpus_in_groups.emplace(info.host, info.gpu).second)
      by_key[group_key(grouping, info)].push_back(rank);
  }
  for (auto& [key, members] : by_key) add_group(std::move(members), 0);
  const auto position = root_position();
  roots_.clear();
  for (const Ranks& whole : std::exchange(groups_, {})) {
    std::map<int, Ranks> parts;
    for (const Rank rank : whole) parts[numbers.empty() ? 0 : numbers.at(rank)].push_back(rank);
    parts.erase(-1);
    for (auto& [number, members] : parts)
      add_group(std::move(members), whole[position % whole.size()]);
  }
  group_of_.assign(table.size(), -1);
  for (int group = 0; group < std::ssize(groups_); ++group) {
    for (const Rank rank : groups_[group]) group_of_[rank] = group;
  }
}

/// A root that is no member gives way to the first.
void GroupMap::add_group(Ranks members, Rank root) {
  if (members.size() < 2 && !copies_with_host(workload_.settings.op)) return;
  roots_.push_back(has(members, root) ? root : members.front());
  groups_.push_back(std::move(members));
}

/// The named root's place in its group, which is the root's place in every group.
std::size_t GroupMap::root_position() const {
  const auto& name = workload_.settings.pattern.root;
  if (flows_ || name.empty() || groups_.empty()) return 0;
  return at_place(workload_.origins.of("root"), [&]() -> std::size_t {
    const Ranks named = Selector(table_).select({name});
    for (const Ranks& members : groups_) {
      if (named.size() == 1 && has(members, named[0]))
        return std::ranges::find(members, named[0]) - members.begin();
    }
    throw InputError(fmt::format(
        "\"{}\" is not one member of a group; name the first rank on a GPU that takes part", name));
  });
}

GroupPart GroupMap::part_of(Rank self) const {
  const int group = group_of_.at(self);
  if (group < 0) return {};
  GroupPart part{groups_[group], roots_[group]};
  part.spans_hosts = std::ranges::any_of(
      part.members, [&](Rank rank) { return table_.info(rank).host != table_.info(self).host; });
  if (flows_) add_flows(part, self);
  if (transport_info(workload_.settings.transport).traffic == Traffic::copies)
    add_copies(part, self);
  return part;
}

void GroupMap::add_flows(GroupPart& part, Rank self) const {
  part.targets = flows_->targets(self);
  part.sources = flows_->sources(self);
  for (Ranks* peers : {&part.targets, &part.sources})
    std::erase_if(*peers, [&](Rank peer) { return !has(part.members, peer); });
}

void GroupMap::add_copies(GroupPart& part, Rank self) const {
  const Ranks& members = part.members;
  const Operation op = workload_.settings.op;
  if (is_pairwise(workload_.settings)) {
    const auto count = std::ssize(members);
    const auto own = std::ranges::find(members, self) - members.begin();
    const auto shift = 1 + round_ % (count - 1);
    part.targets = {members[(own + shift) % count]};
    part.sources = {members[(own + count - shift) % count]};
    return;
  }
  const auto copies = [&](Rank from, Rank to) {
    return from != to &&
           (op == Operation::all_to_all || (op == Operation::broadcast && from == part.root) ||
            (op == Operation::gather && to == part.root));
  };
  for (const Rank peer : members) {
    if (copies(self, peer)) part.targets.push_back(peer);
    if (copies(peer, self)) part.sources.push_back(peer);
  }
}

std::int64_t GroupMap::rounds() const {
  std::int64_t most = 1;
  if (!is_pairwise(workload_.settings)) return most;
  for (const Ranks& members : groups_) most = std::max(most, std::ssize(members) - 1);
  return most;
}

}  // namespace fabricmark
