// The planner's choice of path keys: fresh ones, and those to trace.

#include <algorithm>

#include "base/random.hpp"
#include "blame/planner.hpp"

namespace fabricmark {
namespace {

/// Linux hands out no port from this range by itself, so they are likely to be free.
constexpr PortRange usual_socket_ports{20000, 12000};

/// A few keys from all over the fabric are traced twice, to see whether a key decides its route.
std::vector<KeyedPath> keys_to_trace_again(const Fabric& fabric) {
  if (fabric.repeated_traces() >= threshold::keys_at_a_time) return {};
  std::vector<KeyedPath> answered;
  for (const auto& [path, route] : fabric.traces()) {
    if (!route.has_silence && (!route.links.empty() || route.switches.size() > 2))
      answered.push_back(path);
  }
  const auto count = std::min<std::size_t>(answered.size(), threshold::keys_at_a_time);
  std::vector<KeyedPath> keys(count);
  for (std::size_t index = 0; index < count; ++index)
    keys[index] = answered[index * answered.size() / count];
  return keys;
}

}  // namespace

KeyedPath Planner::with_fresh_key(const State& state, KeyedPath path) {
  if (!has_ports_ || state.fabric.route(path).is_by_tables()) return path;
  Random random(seed_of({path.from, path.to, ++keys_drawn_}));
  const PortRange ports = state.evidence.parameters().ports.value_or(usual_socket_ports);
  const auto socket_port = [&] {
    return ports.first + static_cast<std::int32_t>(random.below(ports.count));
  };
  path.key =
      state.evidence.parameters().verbs
          ? PathKey{roce_port_base + 1 + static_cast<std::int32_t>(random.below(distinct_labels)),
                    roce_port}
          : PathKey{socket_port(), socket_port()};
  return path;
}

/// A key that the two have used already has been traced, and may be reproduced at once.
KeyedPath Planner::with_some_key(const State& state, const KeyedPath& path) {
  if (path.key.has_ports()) return path;
  for (const PathHistory& each : state.evidence.between(path.from, path.to)) {
    if (each.path.key.has_ports() && !state.avoided.are_on(each.path)) return each.path;
  }
  return with_fresh_key(state, path);
}

/// Each key is traced both ways. Bad paths come first, and good ones only if they may clear a part.
std::vector<KeyedPath> Planner::keys_to_trace(const State& state) {
  const Fabric& fabric = state.fabric;
  if (auto again = keys_to_trace_again(fabric); !again.empty()) return again;
  std::set<KeyedPath> keys;
  std::vector<int> load(fabric.size());
  const auto trace = [&](const KeyedPath& path) {
    if (!path.key.has_ports() || load[path.from] >= 2 * threshold::keys_at_a_time) return;
    for (const KeyedPath& way : {path, state.evidence.reversed(path)}) {
      if (!fabric.traces().contains(way) && keys.insert(way).second) ++load[way.from];
    }
  };
  const auto may_leave_its_switch = [&](const PathHistory& each) {
    return fabric.switch_of(each.path.from) != fabric.switch_of(each.path.to);
  };
  for (const PathHistory& each : state.evidence.paths()) {
    if (may_leave_its_switch(each) &&
        (each.symptom != FindingKind::none || each.assessments.back()->observed->retest))
      trace(each.path);
  }
  for (const Assessment& each : state.evidence.assessments().all) {
    if (each.observed->traffic == RetestTraffic::fan) trace(each.observed->path);
  }
  for (const SuspectWithProof& each : state.suspects) {
    for (int count = 0; each.proof.wants_keys && count < threshold::keys_at_a_time; ++count)
      trace(with_fresh_key(state, each.proof.best_path->path));
  }
  if (!has_traced_the_case_ && (surveys_ || !state.suspects.empty())) {
    has_traced_the_case_ = true;
    for (const PathHistory& each : state.evidence.paths()) {
      if (may_leave_its_switch(each)) trace(each.path);
    }
  }
  if (keys.empty() && has_ports_ && (surveys_ || !state.suspects.empty()) && wants_more_keys(state))
    std::ranges::for_each(keys_for_links(state), trace);
  return {keys.begin(), keys.end()};
}

/// Another batch of keys is worth tracing while each shows more links, and again when no traced
/// key tells two suspected links apart.
bool Planner::wants_more_keys(const State& state) {
  const Fabric& fabric = state.fabric;
  if (batches_traced_ >= threshold::most_tries) {
    return batches_traced_ < 2 * threshold::most_tries &&
           std::ranges::any_of(state.suspects, [](const SuspectWithProof& each) {
             return each.part.kind == PartKind::link && each.proof.is_complete() &&
                    std::ranges::count(each.alternatives, PartKind::link, &Part::kind) > 0;
           });
  }
  std::vector<bool> is_traced(fabric.links().size());
  for (const auto& [path, route] : fabric.traces()) {
    for (const int link : route.links) is_traced[link] = true;
  }
  const auto traced = std::ranges::count(is_traced, true);
  const bool has_all = fabric.is_whole() && traced == std::ssize(is_traced);
  const bool is_over = traced == 0 || (batches_traced_ > 0 && (has_all || traced == traced_links_));
  traced_links_ = traced;
  if (is_over) batches_traced_ = threshold::most_tries;
  return !is_over;
}

/// Draws random keys between the NICs of a rail. After the first batch, half of them go to any
/// rail, since some links carry nothing else.
std::vector<KeyedPath> Planner::keys_for_links(const State& state) {
  const Fabric& fabric = state.fabric;
  std::vector<Rank> usable;
  std::map<int, std::vector<Rank>> rails;
  for (Rank rank = 0; rank < fabric.size(); ++rank) {
    if (state.evidence.is_present(rank) && !state.avoided.contains_an_end_of({rank, rank}))
      usable.push_back(rank);
  }
  for (const Rank rank : usable) rails[fabric.rail_of(rank)].push_back(rank);
  std::vector<KeyedPath> keys;
  Random random(seed_of({++batches_traced_}));
  for (int count = 0; count < threshold::keys_at_a_time / 2; ++count) {
    for (const Rank from : usable) {
      const auto& among =
          batches_traced_ > threshold::most_tries || (batches_traced_ > 1 && count % 2 == 0)
              ? usable
              : rails[fabric.rail_of(from)];
      const Rank to = among[random.below(static_cast<std::uint32_t>(among.size()))];
      if (fabric.switch_of(from) != fabric.switch_of(to) &&
          fabric.host_of(from) != fabric.host_of(to))
        keys.push_back(with_fresh_key(state, {from, to}));
    }
  }
  return keys;
}

}  // namespace fabricmark
