#include "patterns/flow_map.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <map>

#include <set>
#include "base/error.hpp"
#include "patterns/group_map.hpp"
#include "patterns/mix_map.hpp"
#include "patterns/schedules.hpp"
#include "transport/transport_info.hpp"

namespace fabricmark {
namespace {

/// Counts some ranks of a full mesh by what they may do.
struct MeshRoles {
  std::int64_t initiators = 0;
  std::int64_t targets = 0;
  /// These are counted in the other two as well.
  std::int64_t both = 0;

  void add(const PatternInput& input, Rank rank) {
    initiators += input.may_initiate[rank] != 0 ? 1 : 0;
    targets += input.may_be_target[rank] != 0 ? 1 : 0;
    both += input.may_initiate[rank] != 0 && input.may_be_target[rank] != 0 ? 1 : 0;
  }

  /// Returns the flows that `rank` would have with them, were they all on other hosts.
  FlowEnds flows_with(const PatternInput& input, Rank rank) const {
    const bool initiates = input.may_initiate[rank] != 0;
    const bool is_target = input.may_be_target[rank] != 0;
    const FlowEnds one_way{initiates ? targets : 0, is_target ? initiators : 0};
    if (!input.settings.bidirectional) return one_way;
    const auto peers = one_way.initiated + one_way.targeted - (initiates && is_target ? both : 0);
    return {peers, peers};
  }
};

/// A rank meets all those of its rail, or of all rails, less those of its own host.
std::vector<FlowEnds> ends_in_full_mesh(const PatternInput& input) {
  const EndpointTable& table = input.table;
  const auto rail_of = [&](Rank rank) { return input.cross_rails ? 0 : table.rail_of(rank); };
  std::map<int, MeshRoles> everywhere;
  for (Rank rank = 0; rank < table.size(); ++rank) everywhere[rail_of(rank)].add(input, rank);
  std::vector<FlowEnds> ends(table.size());
  for (int host = 0; host < table.host_count(); ++host) {
    std::map<int, MeshRoles> on_host;
    for (const Rank rank : table.ranks_on(host)) on_host[rail_of(rank)].add(input, rank);
    for (const Rank rank : table.ranks_on(host)) {
      const FlowEnds all = everywhere[rail_of(rank)].flows_with(input, rank);
      const FlowEnds own = on_host[rail_of(rank)].flows_with(input, rank);
      ends[rank] = {all.initiated - own.initiated, all.targeted - own.targeted};
    }
  }
  return ends;
}

}  // namespace

std::vector<FlowEnds> count_ends(Rank ranks, const std::function<Ranks(Rank)>& targets_of) {
  std::vector<FlowEnds> ends(ranks);
  for (Rank rank = 0; rank < ranks; ++rank) {
    const Ranks targets = targets_of(rank);
    ends[rank].initiated = std::ssize(targets);
    for (const Rank target : targets) ++ends[target].targeted;
  }
  return ends;
}

FlowMap::FlowMap(const EndpointTable& table, const Workload& workload, std::int64_t round,
                 std::vector<int> groups)
    : input_(table, workload, round),
      pattern_(pattern_kind(workload.settings.pattern.name).lay_out(input_)),
      groups_(std::move(groups)) {}

Ranks FlowMap::one_way(Rank self, bool outgoing) const {
  const auto offered = outgoing ? pattern_->targets(self) : pattern_->sources(self);
  if (pattern_->is_exact()) return {offered.begin(), offered.end()};
  Ranks kept(offered.size());
  kept.erase(std::copy_if(offered.begin(), offered.end(), kept.begin(),
                          [&](Rank peer) {
                            return outgoing ? input_.permits(self, peer)
                                            : input_.permits(peer, self);
                          }),
             kept.end());
  return kept;
}

Ranks FlowMap::peers(Rank self, bool outgoing) const {
  Ranks forward = one_way(self, outgoing);
  if (!input_.settings.bidirectional) return forward;
  const Ranks reverse = one_way(self, !outgoing);
  if (forward == reverse) return forward;
  Ranks both;
  std::set_union(forward.begin(), forward.end(), reverse.begin(), reverse.end(),
                 std::back_inserter(both));
  return both;
}

/// A flow passes on through any endpoint outside its group that has one flow in and one out.
Ranks FlowMap::peers_in_group(Rank self, bool outgoing) const {
  if (groups_.empty()) return peers(self, outgoing);
  if (groups_[self] < 0) return {};
  std::set<Rank> kept;
  for (Rank peer : peers(self, outgoing)) {
    while (groups_[peer] != groups_[self]) {
      const Ranks next = peers(peer, outgoing);
      if (next.size() != 1 || peers(peer, !outgoing).size() != 1) break;
      peer = next[0];
    }
    if (groups_[peer] != groups_[self]) continue;
    if (peer != self &&
        (pattern_->is_exact() || input_.table.host_of(peer) != input_.table.host_of(self)))
      kept.insert(peer);
  }
  return {kept.begin(), kept.end()};
}

std::vector<FlowEnds> FlowMap::ends() const {
  if (pattern_->is_full_mesh() && groups_.empty()) return ends_in_full_mesh(input_);
  return count_ends(input_.table.size(), [this](Rank rank) { return targets(rank); });
}

void FlowMap::require_flows() const {
  for (Rank rank = 0; rank < input_.table.size(); ++rank) {
    if (input_.may_initiate[rank] != 0 && !one_way(rank, true).empty()) return;
  }
  const PatternSettings& settings = input_.settings;
  std::string remedy = "flows join different hosts";
  if (!input_.cross_rails) remedy += " on the same rail, unless \"rails\" is \"all\"";
  if (!settings.from.empty() || !settings.to.empty()) remedy += "; widen \"from\" or \"to\"";
  if (settings.host_slice) remedy += "; widen \"host_slice\", or add hosts";
  const char* blamed = !settings.from.empty() ? "from"
                       : !settings.to.empty() ? "to"
                       : settings.host_slice  ? "host_slice"
                                              : "pattern";
  throw InputError(fmt::format("{}: {} has no flow among these endpoints: {}",
                               input_.origins.of(blamed), settings.name, remedy));
}

std::int64_t rounds_of(const EndpointTable& table, const Workload& workload) {
  if (!follows_pattern(workload.settings)) return GroupMap(table, workload).rounds();
  const auto count = pattern_kind(workload.settings.pattern.name).count_rounds;
  return count != nullptr ? count(PatternInput(table, workload)) : 1;
}

namespace {

void lay_out_case(const EndpointTable& table, Case& each,
                  std::map<FlowMapKey, std::int64_t>& rounds) {
  constexpr std::int64_t most_windows = 10'000'000;
  for (const Workload& workload : each.workloads) {
    if (!each.window.optional) require_switches(table, workload);
    const auto key = flow_map_key(workload.settings);
    if (!rounds.contains(key)) {
      if (follows_pattern(workload.settings)) FlowMap(table, workload).require_flows();
      MixMap(table, workload).require_entries();
      rounds[key] = rounds_of(table, workload);
    }
    each.rounds = std::max(each.rounds, rounds[key]);
    if (each.windows() > most_windows) {
      throw InputError(
          fmt::format("{}: rounds times repeat makes more than {} windows; lower one of them",
                      workload.origins.of("repeat"), most_windows));
    }
  }
}

}  // namespace

void lay_out_cases(const EndpointTable& table, std::vector<Case>& cases) {
  std::map<FlowMapKey, std::int64_t> rounds;
  std::set<std::size_t> tests_that_run;
  for (Case& each : cases) {
    if (each.skipped()) continue;
    try {
      lay_out_case(table, each, rounds);
      if (!std::ranges::all_of(each.workloads, [](auto& one) { return one.settings.victim; }))
        tests_that_run.insert(each.test_number);
    } catch (const Unsupported& error) {
      if (!tests_that_run.contains(each.test_number)) throw InputError(error.what());
      each.skip_reason = error.what();
    }
  }
}

FlowMapKey flow_map_key(const WorkloadSettings& settings) {
  PatternSettings pattern = settings.pattern;
  if (settings.job.has_nodes()) pattern.to = pattern.from;
  if (follows_pattern(settings)) return {pattern, settings.mix, std::nullopt};
  return {pattern, {}, std::tuple(settings.transport, settings.op, settings.gpu.group)};
}

}  // namespace fabricmark
