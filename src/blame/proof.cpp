#include "blame/proof.hpp"

#include <algorithm>

#include "blame/partner_proof.hpp"
#include "blame/same_switch.hpp"

namespace fabricmark {
namespace {

bool avoids(const Route& route, int link) { return std::ranges::count(route.links, link) == 0; }

bool avoids_one_of(const Route& route, const std::vector<int>& links) {
  return std::ranges::any_of(links, [&](int link) { return avoids(route, link); });
}

std::vector<int> links_common_to(const Fabric& fabric, const Histories& paths) {
  std::vector<int> common = fabric.route(paths.at(0)->path).links;
  for (const PathHistory* each : paths)
    std::erase_if(common, [&](int link) { return avoids(fabric.route(each->path), link); });
  return common;
}

class Prover {
 public:
  Prover(const PathEvidence& evidence, const Suspect& suspect, const std::vector<Suspect>& suspects,
         const AvoidedParts& avoided)
      : evidence_(evidence),
        fabric_(evidence.fabric()),
        suspect_(suspect),
        part_(suspect.part),
        suspects_(suspects),
        avoided_(avoided) {}

  ProofState run() && {
    if (!suspect_.paths.empty())
      state_.best_path = *std::ranges::max_element(
          suspect_.paths, {}, [&](auto* each) { return preference_for(*each); });
    if (suspect_.link_downs > 0) return {state_.best_path, {}, true, true};
    if (suspect_.is_hinted) return state_;
    const bool is_direct = suspect_.symptom == FindingKind::corrupting;
    state_.reproduces = is_direct || state_.best_path->confirmations() >= threshold::confirmations;
    if (!state_.reproduces) want_replays();
    // A fault that has gone cannot be followed.
    if (!state_.reproduces && state_.best_path->has_recovered()) return state_;
    const bool fails_where_it_worked = is_direct || fails_on_keys_that_worked();
    state_.follows =
        (part_.is_on_a_host() ? follows_the_nic() : follows_the_route()) && fails_where_it_worked;
    if (state_.reproduces) try_other_traffic();
    return state_;
  }

 private:
  void want(const KeyedPath& path, RetestTraffic traffic = RetestTraffic::same) {
    state_.wanted.emplace_back(path, traffic);
  }

  int healthy_ends(const PathHistory& history) const {
    return static_cast<int>(std::ranges::count_if(sides_of(history.path), [&](NicSide side) {
      return evidence_.is_free_of(suspect_.symptom, side);
    }));
  }

  /// The best path has the symptom, can still be reproduced, and has no other fault at its
  /// ends. After that, it is the one that is nearest to being reproduced.
  using Preference = std::tuple<bool, bool, int, bool, bool, std::int64_t, Rank>;
  Preference preference_for(const PathHistory& history) const {
    const bool is_reproduced = history.confirmations() >= threshold::confirmations;
    return {history.symptom == suspect_.symptom,
            is_reproduced || (!history.has_recovered() &&
                              std::ssize(history.assessments) <= threshold::most_tries),
            healthy_ends(history),
            is_reproduced,
            fabric_.route(history.path).stays_in_switch(),
            history.confirmations(),
            -std::abs(history.path.from - history.path.to)};
  }

  void want_replays() {
    if (!state_.best_path->has_recovered() &&
        std::ranges::count_if(suspect_.paths, &PathHistory::has_recovered) <
            threshold::confirmations)
      want(state_.best_path->path);
  }

  /// Keys that worked before the fault began must be bad by now. Later ones speak against it.
  bool fails_on_keys_that_worked() {
    if (!part_.is_indivisible() || suspect_.worked.empty()) return true;
    const auto since = std::ranges::min(suspect_.paths, {}, &PathHistory::since)->since;
    const auto passed_in = [&](const PathHistory* each) {
      return each->last_pass(suspect_.symptom, part_)->observed->window;
    };
    const PathHistory* latest = std::ranges::max(suspect_.worked, {}, passed_in);
    if (passed_in(latest) >= since) {
      const bool comes_and_goes = std::ranges::any_of(suspect_.paths, &PathHistory::has_recovered);
      return comes_and_goes || !part_.is_on_a_host();
    }
    if (std::ranges::any_of(suspect_.paths, [](const PathHistory* each) {
          return each->assessments.front()->observed->window < each->since;
        }))
      return true;
    want(latest->path);
    return false;
  }

  /// A flow that is only slow does not bear out loss, nor one that works a failure. Nor does
  /// one that crosses a suspected link.
  bool confirms(const PathHistory& history) const {
    const FindingKind symptom = suspect_.symptom;
    return history.is_confirmed() && !avoided_.are_on(history.path) &&
           is_broken(history.symptom) == is_broken(symptom) &&
           (symptom != FindingKind::lossy || history.symptom != FindingKind::slow);
  }

  /// It must be bad in a direction that is in question, and alone if sharing could explain it.
  bool is_bad_with(NicSide side, Rank partner) const {
    const auto is_bad = [&](NicSide own) {
      const KeyedPath ends = own.path_with(partner);
      return std::ranges::any_of(evidence_.between(ends.from, ends.to),
                                 [&](const PathHistory& each) { return confirms(each); });
    };
    return is_bad(side) || (part_.direction == Direction::both && is_bad(side.facing(side.rank)));
  }

  /// The fan is the last step, since it takes a whole rail.
  bool is_bad_with_its_whole_rail(NicSide side) {
    auto flows = flows_of_fan(evidence_, side);
    if (evidence_.fan_of(side).size() >= flows.size())
      return fan_stayed_bad(evidence_, *state_.best_path, side);
    state_.fan = std::move(flows);
    return false;
  }

  /// With no partner on its switch, only traced routes that have no link in common tell a NIC from
  /// the uplinks.
  bool is_bad_on_whole_routes_apart() {
    Histories whole = suspect_.paths;
    std::erase_if(whole, [&](const PathHistory* each) {
      const Route& route = fabric_.route(each->path);
      // Probes got through to the NIC, so a gap on the way back may be what made it fail.
      const bool may_fail_on_the_way_back =
          each->symptom == FindingKind::unreachable && route.counted_hops > 0 &&
          !fabric_.route(evidence_.reversed(each->path)).stretches.empty();
      return !confirms(*each) || !route.stretches.empty() || may_fail_on_the_way_back;
    });
    if (whole.empty()) return false;
    const auto common = links_common_to(fabric_, whole);
    if (common.empty()) return true;
    const auto traced = traces_between_its_ends();
    for (const auto& [path, route] : traced) {
      if (route->stretches.empty() && avoids_one_of(*route, common)) want(path);
    }
    state_.wants_keys = may_trace_more(std::ssize(traced));
    return false;
  }

  std::vector<std::pair<KeyedPath, const Route*>> traces_between_its_ends() const {
    const KeyedPath& best_path = state_.best_path->path;
    std::vector<std::pair<KeyedPath, const Route*>> found;
    for (auto each = fabric_.traces().lower_bound({best_path.from, best_path.to});
         each != fabric_.traces().end() && each->first.from == best_path.from &&
         each->first.to == best_path.to;
         ++each)
      found.emplace_back(each->first, &each->second);
    return found;
  }

  bool may_trace_more(std::int64_t traced) const {
    const KeyedPath& best_path = state_.best_path->path;
    return best_path.key.has_ports() && !fabric_.links().empty() &&
           !fabric_.route(best_path).stays_in_switch() && traced < 2 * threshold::keys_at_a_time;
  }

  /// It is bad with two partners that are fine with others, one of them on its own switch.
  bool follows_the_nic() {
    const NicSide side = own_side(fabric_, part_, state_.best_path->path);
    const int leaf = fabric_.switch_of(side.rank);
    std::vector<Rank> healthy =
        avoided_.partners_for(side, suspect_.symptom, threshold::keys_at_a_time);
    for (const PathHistory* each : suspect_.paths) {
      const Rank partner = each->path.from == side.rank ? each->path.to : each->path.from;
      if (own_side(fabric_, part_, each->path).rank == side.rank &&
          std::ranges::count(healthy, partner) == 0)
        healthy.push_back(partner);
    }
    std::erase_if(healthy, [&](Rank rank) {
      return !evidence_.is_free_of(suspect_.symptom, side.facing(rank));
    });
    const auto is_bad = [&](Rank partner) { return is_bad_with(side, partner); };
    const auto shares_switch = [&](Rank rank) {
      return fabric_.switch_of(rank) == leaf && fabric_.are_peers(rank, side.rank) &&
             evidence_.is_present(rank);
    };

    std::vector<Rank> untried;
    bool has_its_switch = true;
    if (!fabric_.is_known(leaf)) {
      std::ranges::remove_copy_if(
          likely_on_same_switch(evidence_, suspect_, side, healthy, suspects_),
          std::back_inserter(untried), is_bad);
      has_its_switch = untried.empty();
    } else if (std::ranges::any_of(fabric_.ranks_on(leaf), shares_switch)) {
      has_its_switch = std::ranges::any_of(
          healthy, [&](Rank rank) { return shares_switch(rank) && is_bad(rank); });
      if (!has_its_switch)
        std::ranges::copy_if(healthy, std::back_inserter(untried), shares_switch);
    } else if (fabric_.route(state_.best_path->path).is_by_tables()) {
      Histories confirmed = suspect_.paths;
      std::erase_if(confirmed, [&](const PathHistory* each) { return !confirms(*each); });
      has_its_switch = is_bad_with_partners_apart(evidence_, suspect_, confirmed, healthy, state_);
    } else {
      has_its_switch = is_bad_on_whole_routes_apart();
    }
    const bool has_enough = std::ranges::count_if(healthy, is_bad) >= threshold::confirmations;
    if (!has_enough && untried.empty())
      std::ranges::remove_copy_if(healthy, std::back_inserter(untried), is_bad);
    for (const Rank partner : untried) want(side.path_with(partner));
    return has_its_switch && has_enough &&
           (fabric_.is_known(leaf) || (state_.reproduces && is_bad_with_its_whole_rail(side)));
  }

  bool crosses_the_part(const KeyedPath& path) const {
    return std::ranges::count(parts_on(fabric_, path), part_) > 0;
  }

  /// The fault could lie in a gap of a route, so a link must be bad on a route that has none. Only
  /// a cut makes such a gap itself.
  bool is_bad_on_a_whole_route() {
    const auto is_whole = [&](const KeyedPath& path) {
      return fabric_.route(path).stretches.empty();
    };
    if (part_.kind != PartKind::link || suspect_.symptom == FindingKind::unreachable ||
        std::ranges::any_of(suspect_.paths, is_whole, &PathHistory::path))
      return true;
    for (const auto& [path, route] : fabric_.traces()) {
      if (!avoids(route, part_.index) && route.stretches.empty() &&
          !avoided_.contains_an_end_of(path))
        want(path);
    }
    return false;
  }

  /// A switch or its uplinks must be bad alone on routes that have no one link in common.
  bool is_bad_beyond_one_link() {
    if (part_.kind != PartKind::uplinks && part_.kind != PartKind::whole_switch) return true;
    Histories confirmed{state_.best_path};
    std::ranges::copy_if(suspect_.paths, std::back_inserter(confirmed), &PathHistory::is_confirmed);
    const auto common = links_common_to(fabric_, confirmed);
    const auto wanted = state_.wanted.size();
    for (const PathHistory* each : suspect_.paths) {
      if (avoids_one_of(fabric_.route(each->path), common)) want(each->path);
    }
    return state_.wanted.size() == wanted;
  }

  /// Both NICs are fine with others, and with each other on a key that goes around the part.
  bool follows_the_route() {
    const KeyedPath& best_path = state_.best_path->path;
    const bool holds_nics =
        part_.kind == PartKind::cluster || part_.kind == PartKind::rail ||
        (part_.kind == PartKind::whole_switch && !fabric_.ranks_on(part_.index).empty());
    if (holds_nics) return true;
    if (!is_bad_on_a_whole_route() || !is_bad_beyond_one_link()) return false;
    if (fabric_.route(best_path).is_by_tables() ||
        fabric_.route(evidence_.reversed(best_path)).is_by_tables()) {
      if (part_.is_indivisible())
        return has_fine_ends_around_it(evidence_, suspect_, avoided_, state_) &&
               is_the_only_part_in_doubt(evidence_, suspect_, state_);
      if (part_.kind == PartKind::uplinks && part_.peer != Part::unseen &&
          !is_the_only_part_in_doubt(evidence_, suspect_, state_))
        return false;
    }
    for (const PathHistory& other : evidence_.between(best_path.from, best_path.to)) {
      if (other.symptom == FindingKind::none &&
          other.last_pass(suspect_.symptom, part_) != nullptr &&
          (!part_.is_indivisible() || !crosses_the_part(other.path)))
        state_.around = {&other};
    }
    if (!state_.around.empty()) return true;

    const Route& route = fabric_.route(best_path);
    const auto traced = traces_between_its_ends();
    bool has_a_way_around = false;
    const auto wanted = state_.wanted.size();
    for (const auto& each : traced) {
      const KeyedPath& other = each.first;
      const Route& its = *each.second;
      if (!its.stretches.empty() || !fabric_.route(evidence_.reversed(other)).stretches.empty() ||
          avoided_.are_on(other) || (part_.is_indivisible() && crosses_the_part(other)) ||
          (route.stretches.empty() && its.links == route.links &&
           suspect_.symptom != FindingKind::unreachable))
        continue;
      has_a_way_around = true;
      // A key that met other flows in the case has not been tried yet.
      if (std::ranges::none_of(
              evidence_.between(best_path.from, best_path.to), [&](const PathHistory& tried) {
                return tried.path == other && (tried.symptom != FindingKind::none ||
                                               tried.assessments.back()->observed->retest);
              }))
        want(other);
    }
    // The ways around that were tried may have met another fault.
    state_.wants_keys = state_.wanted.size() == wanted && may_trace_more(std::ssize(traced));
    if (std::ssize(evidence_.between(best_path.from, best_path.to)) > threshold::most_tries)
      state_.wanted.clear();
    const bool needs_one = part_.is_indivisible() && (has_a_way_around || state_.wants_keys);
    return !needs_one && healthy_ends(*state_.best_path) == 2;
  }

  /// Tiny messages tell a small MTU from a cut, and pacing tells loss from a queue that we fill.
  void try_other_traffic() {
    const PathHistory& best_path = *state_.best_path;
    const BlameParameters& parameters = evidence_.parameters();
    if (suspect_.symptom == FindingKind::unreachable && parameters.has_many_packets &&
        best_path.assessments.back()->observed->status != FlowStatus::connect_failed &&
        !best_path.has_recovered() &&
        std::ranges::all_of(suspect_.paths, [](auto* each) { return each->other_traffic.empty(); }))
      want(best_path.path, RetestTraffic::tiny);
    if (suspect_.symptom != FindingKind::lossy || !parameters.overflows_queues) return;
    state_.reproduces = std::ranges::any_of(suspect_.paths, [](const PathHistory* each) {
      return std::ranges::count(each->other_traffic, FindingKind::lossy, &Assessment::symptom) > 0;
    });
    if (!state_.reproduces) want(best_path.path, RetestTraffic::paced);
  }

  const PathEvidence& evidence_;
  const Fabric& fabric_;
  const Suspect& suspect_;
  const Part& part_;
  const std::vector<Suspect>& suspects_;
  const AvoidedParts& avoided_;
  ProofState state_;
};

}  // namespace

ProofState prove(const PathEvidence& evidence, const Suspect& suspect,
                 const std::vector<Suspect>& suspects, const AvoidedParts& avoided) {
  return Prover(evidence, suspect, suspects, avoided).run();
}

}  // namespace fabricmark
