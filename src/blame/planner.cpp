#include "blame/planner.hpp"

#include <algorithm>

namespace fabricmark {
namespace {

Part part_of(NicSide side) { return {PartKind::nic, side.rank, side.direction}; }

bool judges_rates(const BlameParameters& parameters) {
  return parameters.judges_speed && !parameters.timed;
}

std::int64_t windows_for_host_limit(const PathEvidence& evidence) {
  if (!evidence.assessments().hosts_limit_nics || !evidence.parameters().surveys_links) return 0;
  std::set<int> rails;
  for (Rank rank = 0; rank < evidence.fabric().size(); ++rank)
    rails.insert(evidence.fabric().rail_of(rank));
  return threshold::windows_per_rail * std::ssize(rails);
}

}  // namespace

Experiment Planner::next(const PathEvidence& evidence, const std::vector<Part>& accused) {
  const BlameParameters& parameters = evidence.parameters();
  if (parameters.retests == 0) return {};
  const auto suspects = find_suspects(evidence, false);
  State state{evidence, evidence.fabric(), {evidence, suspects, accused}};
  for (const Suspect& each : suspects) {
    const bool needs_proof = !is_among(each.part, accused);
    state.suspects.push_back(
        {each, needs_proof ? prove(evidence, each, suspects, state.avoided) : ProofState()});
  }
  for (const PathHistory& each : evidence.paths()) {
    has_ports_ = has_ports_ || each.path.key.has_ports();
    // A NIC whose total lags may be behind a link that has gone bad since the links were tried.
    if (!parameters.totals.empty() && each.hint == FindingKind::slow)
      surveys_ = surveys_ || has_an_open_end(state, each);
  }
  surveys_ = judges_rates(parameters) && (surveys_ || parameters.surveys_links);
  if (auto keys = keys_to_trace(state); !keys.empty()) return {.traces = std::move(keys)};
  const std::int64_t most_windows = parameters.retests + windows_for_host_limit(evidence);
  if (windows_ >= most_windows) return {};

  const auto plan = [&](RetestTraffic traffic) {
    if (traffic == RetestTraffic::fan) return Experiment{{}, fans(state), traffic};
    RetestWindow window(evidence);
    if (traffic == RetestTraffic::same) add_controls(state, window);
    if (window.retests().empty()) {
      add_proofs(state, traffic, window);
      if (traffic == RetestTraffic::same) {
        add_open_nics(state, window);
        add_unexplained_flows(state, window);
        add_open_links(state, window);
      }
    }
    return Experiment{{}, window.retests(), traffic};
  };
  // Pacing may end many suspicions at once, while tiny messages only change a finding's name.
  auto order = std::array{RetestTraffic::paced, RetestTraffic::fan, RetestTraffic::same,
                          RetestTraffic::tiny};
  if (windows_ + 1 == most_windows) std::swap(order[2], order[3]);
  for (const RetestTraffic traffic : order) {
    Experiment experiment = plan(traffic);
    if (experiment.retests.empty()) continue;
    ++windows_;
    return experiment;
  }
  return {};
}

bool Planner::is_open(const State& state, NicSide side) {
  const BlameParameters& parameters = state.evidence.parameters();
  const bool is_wanted =
      state.evidence.had_flows(side) || parameters.left_without_flows.contains(side.rank);
  const bool is_unsuspected = parameters.surveys_links && !parameters.totals.empty()
                                  ? state.evidence.has_passed_by_itself(side)
                                  : state.evidence.is_cleared(side);
  // Where the usual flow misses a stated floor, no retest will meet it.
  const bool must_keep_up = parameters.is_first_survey &&
                            state.evidence.assessments().usual_alone >= parameters.stated_floor();
  const bool is_settled = is_unsuspected && (!must_keep_up || state.evidence.has_kept_up(side));
  return is_wanted && !is_settled && !state.evidence.was_cleared(side) &&
         !state.avoided.contains(side);
}

bool Planner::has_an_open_end(const State& state, const PathHistory& history) {
  return is_open(state, sides_of(history.path)[0]) || is_open(state, sides_of(history.path)[1]);
}

bool Planner::add(RetestWindow& window, const Retest& retest, bool alone, RetestTraffic traffic) {
  const auto asked = asked_.find({retest.path, traffic});
  if ((asked != asked_.end() && asked->second >= threshold::most_tries) ||
      !window.add(retest, alone))
    return false;
  ++asked_[{retest.path, traffic}];
  ++tries_[retest.part];
  return true;
}

/// Healthy NICs run alone first, where the case does not show what one flow can reach.
void Planner::add_controls(const State& state, RetestWindow& window) {
  const BlameParameters& parameters = state.evidence.parameters();
  const Assessments& assessments = state.evidence.assessments();
  if (has_controls_ || !parameters.judges_speed) return;
  bool is_needed = assessments.hosts_may_limit_nics ||
                   (assessments.usual_in_case > 0 && assessments.usual_in_case < parameters.floor &&
                    !assessments.usual_is_uncontended);
  if (assessments.usual_alone == 0) {
    is_needed = is_needed || !state.suspects.empty() || (surveys_ && !state.fabric.links().empty());
    for (const PathHistory& each : state.evidence.paths())
      is_needed = is_needed || has_an_open_end(state, each);
  }
  if (!is_needed) return;
  has_controls_ = true;
  // Controls also show whether a stated floor that all flows miss is met alone.
  const auto can_be_a_control = [&](NicSide side) {
    return parameters.stated_floor() > 0 ? state.evidence.is_cleared(side)
                                         : state.evidence.has_kept_up(side);
  };
  for (Rank rank = 0;
       rank < state.fabric.size() && std::ssize(window.retests()) < threshold::most_tries; ++rank) {
    const NicSide side{rank, Direction::tx};
    if (!window.is_free(rank) || !can_be_a_control(side) || state.avoided.contains(side)) continue;
    for (const Rank partner :
         state.avoided.partners_for(side, FindingKind::slow, threshold::most_tries)) {
      if (can_be_a_control(side.facing(partner)) &&
          add(window, {with_some_key(state, side.path_with(partner)), {}}, true))
        break;
    }
  }
}

void Planner::add_proofs(const State& state, RetestTraffic traffic, RetestWindow& window) {
  for (const SuspectWithProof& suspect : state.suspects) {
    // Sharing a link makes no flow fail.
    const bool alone = !is_broken(suspect.symptom);
    for (const auto& [path, its_traffic] : suspect.proof.wanted) {
      if (its_traffic != traffic || tries_[suspect.part] >= 3 * threshold::most_tries) continue;
      if (add(window, {with_some_key(state, path), suspect.part}, alone, traffic)) break;
    }
  }
}

/// A fan needs the partners on its rail to itself, unless the only question is whether it works.
std::vector<Retest> Planner::fans(const State& state) {
  std::map<KeyedPath, Part> flows;
  std::set<int> rails;
  for (const SuspectWithProof& suspect : state.suspects) {
    const auto& fan = suspect.proof.fan;
    if (fan.empty() ||
        (!rails.insert(state.fabric.rail_of(fan[0].from)).second && !is_broken(suspect.symptom)))
      continue;
    for (const KeyedPath& path : fan) flows.emplace(path, suspect.part);
  }
  std::vector<Retest> retests;
  retests.reserve(flows.size());
  for (const auto& [path, part] : flows) retests.push_back({path, part});
  return retests;
}

/// Where hosts limit their NICs, all of them are open, so a first try clears two at once.
std::vector<Rank> Planner::partners_to_clear(const State& state, const RetestWindow& window,
                                             NicSide side, int tries) {
  if (tries == 0 && state.evidence.assessments().hosts_limit_nics &&
      !state.evidence.was_retested(side)) {
    bool has_open_peer = false;
    for (const bool on_its_switch : {true, false}) {
      for (Rank rank = 0; rank < state.fabric.size(); ++rank) {
        const NicSide other = side.facing(rank);
        if (!state.fabric.are_peers(rank, side.rank) ||
            on_its_switch != (state.fabric.switch_of(rank) == state.fabric.switch_of(side.rank)) ||
            !is_open(state, other) || state.evidence.was_retested(other))
          continue;
        if (window.is_free(rank)) return {rank};
        has_open_peer = true;
      }
      if (has_open_peer) return {};
    }
  }
  return state.avoided.partners_for(side, FindingKind::slow, threshold::keys_at_a_time);
}

/// Each NIC that no flow has cleared meets a partner that it has not yet been bad with.
void Planner::add_open_nics(const State& state, RetestWindow& window) {
  for (const SuspectWithProof& suspect : state.suspects) {
    // What is wrong everywhere need not be shown on every NIC.
    if (suspect.part.kind == PartKind::cluster && suspect.proof.is_complete() &&
        std::ranges::count_if(suspect.paths, &PathHistory::persists) >= 2 * threshold::most_tries)
      return;
  }
  for (const NicSide side : all_sides(state.fabric.size())) {
    if (!window.is_free(side.rank) || !is_open(state, side)) continue;
    const int tries = tries_[part_of(side)];
    if (tries >= threshold::most_tries) continue;
    for (const Rank partner : partners_to_clear(state, window, side, tries)) {
      const KeyedPath ends = side.path_with(partner);
      const bool may_be_apart = state.evidence.assessments().rails_may_be_apart(state.fabric, ends);
      // Another rail is tried once, since nothing may join the two.
      if (may_be_apart && tries > 0) continue;
      if (std::ranges::any_of(
              state.evidence.between(ends.from, ends.to),
              [](const PathHistory& each) { return each.symptom != FindingKind::none; }))
        continue;
      if (add(window, {with_some_key(state, ends), part_of(side)}, tries > 0)) break;
      // A healthy partner is worth the wait.
      if (may_be_apart || tries > 0) break;
    }
  }
}

/// A flow that was slow beside others, on a route that is not known, may have met a bad link and
/// not another flow. The slowest and the lossiest take turns to run alone, until some windows of
/// them have shown nothing.
void Planner::add_unexplained_flows(const State& state, RetestWindow& window) {
  if (!surveys_ || unexplained_windows_ >= threshold::most_tries + std::ssize(state.suspects))
    return;
  std::vector<std::tuple<double, double, const PathHistory*>> flows;
  for (const PathHistory& each : state.evidence.paths()) {
    const Assessment& last = *each.assessments.back();
    if (each.symptom != FindingKind::none || last.symptom == FindingKind::none ||
        !last.observed->exclusive || last.other_cause == OtherCause::foreign_traffic ||
        is_broken(last.symptom) || state.fabric.route(each.path).stretches.empty() ||
        state.avoided.are_on(each.path) || state.avoided.contains_an_end_of(each.path))
      continue;
    const double loss = unexplained_windows_ % 2 == 0 ? 0 : std::fmax(0, last.observed->loss());
    flows.emplace_back(-loss, last.share, &each);
  }
  std::ranges::sort(flows);
  bool any = false;
  for (const auto& [loss, share, each] : flows) {
    const KeyedPath& path = each->path;
    any = add(window, {path, {PartKind::path, path.from, Direction::tx, path.to}}, true) || any;
  }
  if (any) ++unexplained_windows_;
}

/// Adds traced keys that cross uncleared links, beginning with those that cross the most. A gap in
/// a trace may hide a cut, so it counts as such a link.
void Planner::add_open_links(const State& state, RetestWindow& window) {
  if (!surveys_ && state.suspects.empty()) return;
  const Fabric& fabric = state.fabric;
  std::vector<bool> is_open_link(fabric.links().size());
  for (int link = 0; link < std::ssize(fabric.links()); ++link) {
    const Part part{PartKind::link, link, Direction::tx};
    const auto tries = tries_.find(part);
    const bool is_settled = state.evidence.parameters().is_first_survey
                                ? state.evidence.has_kept_up(link)
                                : state.evidence.is_cleared(link);
    is_open_link[link] = !is_settled && !state.avoided.contains(link) &&
                         (tries == tries_.end() || tries->second < threshold::most_tries);
  }
  for (const SuspectWithProof& suspect : state.suspects) {
    const PartKind kind = suspect.part.kind;
    for (const Part& other : suspect.alternatives) {
      if (other.kind == PartKind::link && kind == PartKind::link) is_open_link[other.index] = true;
    }
    // A switch or more that is proved faulty needs each of its links tried only once.
    if (!suspect.proof.is_complete() || kind == PartKind::path || kind == PartKind::link ||
        suspect.part.is_on_a_host())
      continue;
    for (const PathHistory* each : suspect.paths) {
      for (const int link : fabric.route(each->path).links) is_open_link[link] = false;
    }
  }
  add_crossings(state, is_open_link, window);

  const auto open_parts_on = [&](const Route& route) {
    std::vector<Part> parts;
    for (const int link : route.links) {
      if (is_open_link[link]) parts.push_back({PartKind::link, link, Direction::tx});
    }
    for (const RouteGap& stretch : route.stretches) {
      const Part gap{PartKind::uplinks, stretch.from, Direction::tx, Part::unseen};
      const auto& planned = fabric.links_in(stretch);
      if (fabric.is_known(stretch.from) && fabric.is_known(stretch.to) &&
          tries_[gap] < threshold::most_tries &&
          (planned.empty() ||
           std::ranges::any_of(planned[0], [&](int link) { return is_open_link[link]; })))
        parts.push_back(gap);
    }
    return parts;
  };

  std::vector<std::pair<std::int64_t, const KeyedPath*>> choices;
  for (const auto& [path, route] : fabric.traces()) {
    const auto count = std::ssize(open_parts_on(route));
    // A gap on the way back could make it fail for another link's fault.
    if (count > 0)
      choices.emplace_back(std::ssize(fabric.route(state.evidence.reversed(path)).stretches) *
                                   threshold::keys_at_a_time -
                               count,
                           &path);
  }
  std::ranges::stable_sort(choices, {}, [](const auto& each) { return each.first; });
  for (const auto& [order, choice] : choices) {
    const KeyedPath& path = *choice;
    if (!window.is_free(path.from) || !window.is_free(path.to) ||
        asked_.contains({path, RetestTraffic::same}))
      continue;
    const auto parts = open_parts_on(fabric.route(path));
    const auto is_usable = [&](NicSide side) {
      return state.evidence.is_present(side.rank) && !state.avoided.contains(side) &&
             !state.evidence.assessments().busy_ports.contains(side.rank);
    };

    if (parts.empty() || !std::ranges::all_of(sides_of(path), is_usable) ||
        state.avoided.are_on(path) ||
        (!fabric.route(path).stretches.empty() &&
         state.evidence.assessments().rails_may_be_apart(fabric, path)) ||
        !add(window, {path, parts[0]}, false))
      continue;
    std::for_each(parts.begin() + 1, parts.end(), [&](const Part& part) { ++tries_[part]; });
  }
}

}  // namespace fabricmark
