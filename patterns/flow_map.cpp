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
