// The planner's choice of partners where the forwarding tables give each pair its one route.

#include <algorithm>

#include "blame/planner.hpp"

namespace fabricmark {
namespace {

/// The search for the best pair across a link ends after so many that would do.
constexpr int most_pairs_compared = 256;

/// Finds, for one window, the pair of free NICs that tells the most about a link.
class CrossingSearch {
 public:
  /// Says whether a path would be a new experiment, and one that no other fault can spoil.
  using IsUseful = std::function<bool(const KeyedPath&)>;

  CrossingSearch(const PathEvidence& evidence, const AvoidedParts& avoided,
                 const RetestWindow& window, const std::vector<bool>& is_open_link)
      : evidence_(evidence),
        fabric_(evidence.fabric()),
        window_(window),
        is_open_link_(is_open_link),
        doubts_(is_open_link.size()),
        senders_(fabric_.switch_count()),
        receives_(fabric_.size()) {
    for (Rank rank = 0; rank < fabric_.size(); ++rank) {
      if (!evidence.is_present(rank) || evidence.assessments().busy_ports.contains(rank)) continue;
      if (!avoided.contains({rank, Direction::tx}))
        senders_[fabric_.switch_of(rank)].push_back(rank);
      receives_[rank] = !avoided.contains({rank, Direction::rx});
    }
  }

  /// Notes the links that may be the cause of a suspect's bad paths.
  void add_doubts(const Suspect& suspect) {
    if (suspect.part.is_on_a_host()) return;
    const bool is_cut = suspect.symptom == FindingKind::unreachable;
    for (const PathHistory* each : suspect.paths) {
      for (const int link : links_behind(evidence_, each->path, suspect.symptom)) {
        if (evidence_.is_free_of(suspect.symptom, link)) continue;
        doubts_[link].in_data = true;
        doubts_[link].in_acknowledgements |= is_cut;
        has_cuts_ = has_cuts_ || is_cut;
      }
    }
  }
  bool is_in_doubt(int link) const { return doubts_[link].in_data; }

  std::optional<KeyedPath> best_across(int link, const IsUseful& is_useful) {
    best_.reset();
    compared_ = 0;
    const std::vector<Rank>& behind = fabric_.tables().destinations_behind(link);
    // Each link begins with another destination, so that the first ones are not used up.
    for (std::size_t step = 0; step < behind.size(); ++step) {
      const Rank to = behind[(step + link) % behind.size()];
      if (!receives_[to] || !window_.is_free(to)) continue;
      if (!fabric_.tables().for_each_switch_before(
              link, to, [&](int leaf) { return consider(link, leaf, to, is_useful); }))
        break;
    }
    return best_ ? std::optional(best_->path) : std::nullopt;
  }

 private:
  struct Doubt {
    bool in_data = false;
    bool in_acknowledgements = false;
  };
  /// The best has the fewest other links in doubt, stays on its rail, and has the most open links.
  using Merit = std::tuple<std::int64_t, bool, std::int64_t>;
  struct Choice {
    KeyedPath path;
    Merit merit;
  };

  std::int64_t doubts_on_the_way_back(int link, const KeyedPath& path) const {
    if (!has_cuts_) return 0;
    return std::ranges::count_if(
        fabric_.tables().find(fabric_.switch_of(path.to), path.from).links,
        [&](int other) { return other != link && doubts_[other].in_acknowledgements; });
  }

  /// Returns whether the search goes on.
  bool consider(int link, int leaf, Rank to, const IsUseful& is_useful) {
    std::vector<Rank>& senders = senders_[leaf];
    while (!senders.empty() && !window_.is_free(senders.back())) senders.pop_back();
    if (senders.empty()) return true;
    const auto [standing, links] = fabric_.tables().find(leaf, to);
    if (standing != TableStanding::exact ||
        std::ranges::any_of(links, [&](int each) { return window_.uses(each); }))
      return true;
    const auto open = std::ranges::count_if(links, [&](int each) { return is_open_link_[each]; });
    const auto doubted =
        std::ranges::count_if(links, [&](int each) { return each != link && is_in_doubt(each); });
    for (const Rank from : senders) {
      if (best_ && best_->merit >= Merit{-doubted, true, open}) break;
      const KeyedPath path{from, to};
      const bool on_its_rail = fabric_.are_peers(from, to);
      if (!window_.is_free(from) || fabric_.host_of(from) == fabric_.host_of(to) ||
          (!on_its_rail && evidence_.parameters().rails_are_apart))
        continue;
      const Merit merit{-doubted - doubts_on_the_way_back(link, path), on_its_rail, open};
      if ((!best_ || merit > best_->merit) && is_useful(path)) best_ = Choice{path, merit};
    }
    return !best_ ||
           (best_->merit < Merit{0, true, std::ssize(links)} && ++compared_ < most_pairs_compared);
  }

  const PathEvidence& evidence_;
  const Fabric& fabric_;
  const RetestWindow& window_;
  const std::vector<bool>& is_open_link_;
  std::vector<Doubt> doubts_;
  bool has_cuts_ = false;
  /// These NICs may send, by their switch.
  std::vector<std::vector<Rank>> senders_;
  std::vector<bool> receives_;
  // The members below belong to the present search.
  std::optional<Choice> best_;
  int compared_ = 0;
};

/// Says whether the path, if it were bad too, would rule out one of the suspect's alternatives.
bool avoids_an_alternative(const PathEvidence& evidence, const Suspect& suspect,
                           const KeyedPath& path) {
  std::vector<Part> crossed = parts_on(evidence.fabric(), path);
  if (suspect.symptom == FindingKind::unreachable)
    add_fabric_parts(evidence.fabric(), evidence.fabric().route(evidence.reversed(path)), crossed);
  return std::ranges::any_of(suspect.alternatives, [&](const Part& other) {
    return std::ranges::count(crossed, other) == 0;
  });
}

bool has_no_other_open_link(const PathEvidence& evidence, const Suspect& suspect,
                            const KeyedPath& path) {
  return std::ranges::all_of(links_behind(evidence, path, suspect.symptom), [&](int link) {
    return link == suspect.part.index || evidence.is_free_of(suspect.symptom, link);
  });
}

}  // namespace

/// A suspected link meets pairs that avoid the other links in doubt. Then each open link gets a
/// pair, beginning with those in doubt, and those that the fewest NICs are behind.
void Planner::add_crossings(const State& state, const std::vector<bool>& is_open_link,
                            RetestWindow& window) {
  const Fabric& fabric = state.fabric;
  if (!fabric.tables().are_worth_reading()) return;
  CrossingSearch search(state.evidence, state.avoided, window, is_open_link);
  for (const Suspect& suspect : state.suspects) search.add_doubts(suspect);

  for (const SuspectWithProof& suspect : state.suspects) {
    if (suspect.part.kind != PartKind::link ||
        (suspect.alternatives.empty() && !suspect.proof.wants_a_crossing) ||
        tries_[suspect.part] >= 3 * threshold::most_tries)
      continue;
    const auto path = search.best_across(suspect.part.index, [&](const KeyedPath& each) {
      return std::ranges::none_of(state.evidence.between(each.from, each.to),
                                  &PathHistory::is_confirmed) &&
             (avoids_an_alternative(state.evidence, suspect, each) ||
              has_no_other_open_link(state.evidence, suspect, each)) &&
             !state.avoided.are_on(each, suspect.part);
    });
    if (path) add(window, {*path, suspect.part}, !is_broken(suspect.symptom));
  }

  std::vector<std::tuple<bool, std::size_t, int>> open;
  for (int link = 0; link < std::ssize(is_open_link); ++link) {
    if (is_open_link[link])
      open.emplace_back(!search.is_in_doubt(link), fabric.tables().destinations_behind(link).size(),
                        link);
  }
  std::ranges::sort(open);
  const auto is_new = [&](const KeyedPath& path) {
    return !asked_.contains({path, RetestTraffic::same}) &&
           std::ranges::all_of(state.evidence.between(path.from, path.to),
                               [](auto& each) { return each.symptom == FindingKind::none; }) &&
           !state.avoided.are_on(path);
  };
  for (const auto& [is_untried, destinations, link] : open) {
    const auto path = window.uses(link) ? std::nullopt : search.best_across(link, is_new);
    if (path) add(window, {*path, {PartKind::link, link, Direction::tx}}, !is_untried);
  }
}

}  // namespace fabricmark
