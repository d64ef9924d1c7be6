#include "blame/planner.hpp"

#include <algorithm>

namespace fabricmark {
namespace {

Part part_of(NicSide side) { return {PartKind::nic, side.rank, side.direction}; }

bool judges_rates(const BlameParameters& parameters) {
  return parameters.judges_speed && !parameters.timed;
}

std::int64_t windows_for_host_limit(const PathEvidence& evidence) {
  if (!evidence.readings().hosts_limit_nics || !evidence.parameters().surveys_links) return 0;
  std::set<int> rails;
  for (Rank rank = 0; rank < evidence.fabric().size(); ++rank)
    rails.insert(evidence.fabric().rail_of(rank));
  return threshold::windows_per_rail * std::ssize(rails);
}

}  // namespace

Experiment Planner::next(const PathEvidence& evidence, const std::vector<Part>& accused) {
  const BlameParameters& parameters = evidence.parameters();
  if (parameters.retests == 0) return {};
  auto suspects = find_suspects(evidence, false);
  const Obstacles obstacles(evidence, suspects, accused);
  Round round{evidence, evidence.fabric(), std::move(suspects), obstacles};
  for (const Suspect& each : round.suspects) {
    const bool is_accused = each.part.is_on_a_host() &&
                            std::ranges::count(accused, Part{each.part.kind, each.part.index}) > 0;
    round.proofs.push_back(is_accused ? ProofState()
                                      : prove(evidence, each, round.suspects, obstacles));
  }
  for (const PathHistory& each : evidence.paths()) {
    has_ports_ = has_ports_ || each.path.key.has_ports();
    // A NIC whose total lags may be behind a link that has gone bad since the links were tried.
    if (!parameters.totals.empty() && each.hint == FindingKind::slow)
      surveys_ = surveys_ || has_an_open_end(round, each);
  }
  surveys_ = judges_rates(parameters) && (surveys_ || parameters.surveys_links);
  if (auto keys = keys_to_trace(round); !keys.empty()) return {.traces = std::move(keys)};
  const std::int64_t most_windows = parameters.retests + windows_for_host_limit(evidence);
  if (windows_ >= most_windows) return {};

  const auto plan = [&](RetestTraffic traffic) {
    if (traffic == RetestTraffic::fan) return Experiment{{}, fans(round), traffic};
    RetestWindow window(evidence);
    if (traffic == RetestTraffic::same) add_controls(round, window);
    if (window.retests().empty()) {
      add_proofs(round, traffic, window);
      if (traffic == RetestTraffic::same) {
        add_open_nics(round, window);
        add_doubts(round, window);
        add_open_links(round, window);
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

bool Planner::is_open(const Round& round, NicSide side) {
  const BlameParameters& parameters = round.evidence.parameters();
  const bool is_wanted =
      round.evidence.had_flows(side) || parameters.left_without_flows.contains(side.rank);
  const bool is_settled = parameters.surveys_links && !parameters.totals.empty()
                              ? round.evidence.has_passed_by_itself(side)
                              : round.evidence.is_cleared(side);
  return is_wanted && !is_settled && !round.evidence.was_cleared(side) &&
         !round.obstacles.holds(side);
}

bool Planner::has_an_open_end(const Round& round, const PathHistory& history) {
  return is_open(round, sides_of(history.path)[0]) || is_open(round, sides_of(history.path)[1]);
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
void Planner::add_controls(const Round& round, RetestWindow& window) {
  const BlameParameters& parameters = round.evidence.parameters();
  const Readings& readings = round.evidence.readings();
  if (has_controls_ || !parameters.judges_speed) return;
  bool is_needed = readings.hosts_may_limit_nics ||
                   (readings.usual_in_case > 0 && readings.usual_in_case < parameters.floor &&
                    !readings.usual_is_uncontended);
  if (readings.usual_alone == 0) {
    is_needed = is_needed || !round.suspects.empty() || (surveys_ && !round.fabric.links().empty());
    for (const PathHistory& each : round.evidence.paths())
      is_needed = is_needed || has_an_open_end(round, each);
  }
  if (!is_needed) return;
  has_controls_ = true;
  for (Rank rank = 0;
       rank < round.fabric.size() && std::ssize(window.retests()) < threshold::most_tries; ++rank) {
    const NicSide side{rank, Direction::tx};
    if (!window.is_free(rank) || !round.evidence.is_cleared(side) || round.obstacles.holds(side))
      continue;
    for (const Rank partner :
         round.obstacles.partners_for(side, FindingKind::slow, threshold::most_tries)) {
      if (round.evidence.is_cleared(side.facing(partner)) &&
          add(window, {with_some_key(round, side.path_with(partner)), {}}, true))
        break;
    }
  }
}

void Planner::add_proofs(const Round& round, RetestTraffic traffic, RetestWindow& window) {
  for (std::size_t index = 0; index < round.suspects.size(); ++index) {
    const Suspect& suspect = round.suspects[index];
    // Sharing a link makes no flow fail.
    const bool alone = !is_broken(suspect.symptom);
    for (const auto& [path, its_traffic] : round.proofs[index].wanted) {
      if (its_traffic != traffic || tries_[suspect.part] >= 3 * threshold::most_tries) continue;
      if (add(window, {with_some_key(round, path), suspect.part}, alone, traffic)) break;
    }
  }
}

/// A fan needs the partners on its rail to itself, unless the only question is whether it works.
std::vector<Retest> Planner::fans(const Round& round) {
  std::map<KeyedPath, Part> flows;
  std::set<int> rails;
  for (std::size_t index = 0; index < round.suspects.size(); ++index) {
    const Suspect& suspect = round.suspects[index];
    const auto& fan = round.proofs[index].fan;
    if (fan.empty() ||
        (!rails.insert(round.fabric.rail_of(fan[0].from)).second && !is_broken(suspect.symptom)))
      continue;
    for (const KeyedPath& path : fan) flows.emplace(path, suspect.part);
  }
  std::vector<Retest> retests;
  retests.reserve(flows.size());
  for (const auto& [path, part] : flows) retests.push_back({path, part});
  return retests;
}

/// Where hosts limit their NICs, all of them are open, so a first try clears two at once.
std::vector<Rank> Planner::partners_to_clear(const Round& round, const RetestWindow& window,
                                             NicSide side, int tries) {
  if (tries == 0 && round.evidence.readings().hosts_limit_nics &&
      !round.evidence.was_retested(side)) {
    bool has_open_peer = false;
    for (const bool on_its_switch : {true, false}) {
      for (Rank rank = 0; rank < round.fabric.size(); ++rank) {
        const NicSide other = side.facing(rank);
        if (!round.fabric.are_peers(rank, side.rank) ||
            on_its_switch != (round.fabric.switch_of(rank) == round.fabric.switch_of(side.rank)) ||
            !is_open(round, other) || round.evidence.was_retested(other))
          continue;
        if (window.is_free(rank)) return {rank};
        has_open_peer = true;
      }
      if (has_open_peer) return {};
    }
  }
  return round.obstacles.partners_for(side, FindingKind::slow, threshold::keys_at_a_time);
}

/// Each NIC that no flow has cleared meets a partner that it has not yet been bad with.
void Planner::add_open_nics(const Round& round, RetestWindow& window) {
  for (std::size_t index = 0; index < round.suspects.size(); ++index) {
    // What is wrong everywhere need not be shown on every NIC.
    const Suspect& suspect = round.suspects[index];
    if (suspect.part.kind == PartKind::cluster && round.proofs[index].is_complete() &&
        std::ranges::count_if(suspect.paths, &PathHistory::persists) >= 2 * threshold::most_tries)
      return;
  }
  for (const NicSide side : all_sides(round.fabric.size())) {
    if (!window.is_free(side.rank) || !is_open(round, side)) continue;
    const int tries = tries_[part_of(side)];
    if (tries >= threshold::most_tries) continue;
    for (const Rank partner : partners_to_clear(round, window, side, tries)) {
      const KeyedPath ends = side.path_with(partner);
      const bool may_be_apart = round.evidence.readings().rails_may_be_apart(round.fabric, ends);
      // Another rail is tried once, since nothing may join the two.
      if (may_be_apart && tries > 0) continue;
      if (std::ranges::any_of(
              round.evidence.between(ends.from, ends.to),
              [](const PathHistory& each) { return each.symptom != FindingKind::none; }))
        continue;
      if (add(window, {with_some_key(round, ends), part_of(side)}, tries > 0)) break;
      // A healthy partner is worth the wait.
      if (may_be_apart || tries > 0) break;
    }
  }
}

/// A flow that was slow beside others, on a route that is not known, may have met a bad link and
/// not another flow. The slowest and the lossiest take turns to run alone, until some windows of
/// them have shown nothing.
void Planner::add_doubts(const Round& round, RetestWindow& window) {
  if (!surveys_ || doubt_windows_ >= threshold::most_tries + std::ssize(round.suspects)) return;
  std::vector<std::tuple<double, double, const PathHistory*>> doubts;
  for (const PathHistory& each : round.evidence.paths()) {
    const Reading& last = *each.readings.back();
    if (each.symptom != FindingKind::none || last.symptom == FindingKind::none ||
        !last.seen->exclusive || last.excuse == Excuse::foreign_traffic ||
        is_broken(last.symptom) || round.fabric.route(each.path).stretches.empty() ||
        round.obstacles.lie_on(each.path) || round.obstacles.contains_an_end_of(each.path))
      continue;
    const double loss = doubt_windows_ % 2 == 0 ? 0 : std::fmax(0, last.seen->loss());
    doubts.emplace_back(-loss, last.share, &each);
  }
  std::ranges::sort(doubts);
  bool any = false;
  for (const auto& [loss, share, each] : doubts) {
    const KeyedPath& path = each->path;
    any = add(window, {path, {PartKind::path, path.from, Direction::tx, path.to}}, true) || any;
  }
  if (any) ++doubt_windows_;
}

/// Traced keys that cross links which nothing has cleared, those that cross the most first. A gap
/// in a trace may hide a cut, so it counts as such a link.
void Planner::add_open_links(const Round& round, RetestWindow& window) {
  if (!surveys_ && round.suspects.empty()) return;
  const Fabric& fabric = round.fabric;
  std::vector<bool> is_open_link(fabric.links().size());
  for (int link = 0; link < std::ssize(fabric.links()); ++link) {
    const Part part{PartKind::link, link, Direction::tx};
    const auto tries = tries_.find(part);
    is_open_link[link] = !round.evidence.is_cleared(link) && !round.obstacles.holds(link) &&
                         (tries == tries_.end() || tries->second < threshold::most_tries);
  }
  for (std::size_t index = 0; index < round.suspects.size(); ++index) {
    const Suspect& suspect = round.suspects[index];
    const PartKind kind = suspect.part.kind;
    for (const Part& other : suspect.alternatives) {
      if (other.kind == PartKind::link && kind == PartKind::link) is_open_link[other.index] = true;
    }
    // A switch or more that is proved faulty needs each of its links tried only once.
    if (!round.proofs[index].is_complete() || kind == PartKind::path || kind == PartKind::link ||
        suspect.part.is_on_a_host())
      continue;
    for (const PathHistory* each : suspect.paths) {
      for (const int link : fabric.route(each->path).links) is_open_link[link] = false;
    }
  }
  const auto open_parts_on = [&](const Route& route) {
    std::vector<Part> parts;
    for (const int link : route.links) {
      if (is_open_link[link]) parts.push_back({PartKind::link, link, Direction::tx});
    }
    for (const Stretch& stretch : route.stretches) {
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
      choices.emplace_back(std::ssize(fabric.route(round.evidence.reversed(path)).stretches) *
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
      return round.evidence.is_present(side.rank) && !round.obstacles.holds(side) &&
             !round.evidence.readings().busy_ports.contains(side.rank);
    };

    if (parts.empty() || !std::ranges::all_of(sides_of(path), is_usable) ||
        round.obstacles.lie_on(path) ||
        (!fabric.route(path).stretches.empty() &&
         round.evidence.readings().rails_may_be_apart(fabric, path)) ||
        !add(window, {path, parts[0]}, false))
      continue;
    std::for_each(parts.begin() + 1, parts.end(), [&](const Part& part) { ++tries_[part]; });
  }
}

}  // namespace fabricmark
