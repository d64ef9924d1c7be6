#include "blame/inference.hpp"

#include <algorithm>
#include <queue>
#include <unordered_map>
#include <unordered_set>

#include "base/random.hpp"

namespace fabricmark {
namespace {

/// Of parts that explain as much at the same cost, the earlier here is taken.
constexpr std::array smallest_first{PartKind::path,         PartKind::nic,     PartKind::link,
                                    PartKind::host,         PartKind::stretch, PartKind::uplinks,
                                    PartKind::whole_switch, PartKind::cluster, PartKind::rail};

struct PartHash {
  std::size_t operator()(const Part& part) const {
    return scramble(
        static_cast<std::uint64_t>(part.index) << 32 | static_cast<std::uint64_t>(part.peer) << 8 |
        static_cast<std::uint64_t>(part.kind) << 2 | static_cast<std::uint64_t>(part.direction));
  }
};

/// Returns the binary entropy of the paths' being bad or good, times their number, in nats.
double information(double bad, double good) {
  return good == 0 ? 0 : -bad * std::log(bad / (bad + good)) - good * std::log(good / (bad + good));
}

/// A trace ends before a cut. Where all the other links of a hop carry traffic, the key took the
/// one that does not, or at least went to the switch behind it.
void add_links_by_elimination(const PathEvidence& evidence, const Route& route,
                              std::vector<Part>& parts) {
  const auto& links = evidence.fabric().links();
  for (const RouteGap& stretch : route.stretches) {
    for (const auto& choices : evidence.fabric().links_in(stretch)) {
      std::vector<int> idle = choices;
      std::erase_if(idle, [&](int link) { return evidence.has_carried(link); });
      if (idle.empty()) continue;
      if (idle.size() == choices.size()) break;
      if (idle.size() == 1) parts.push_back({PartKind::link, idle[0], Direction::tx});
      if (std::ranges::all_of(idle, [&](int link) { return links[link].to == links[idle[0]].to; }))
        parts.push_back({PartKind::whole_switch, links[idle[0]].to});
      // The key may have ended at this hop, so the later ones show nothing.
      break;
    }
  }
}

/// Returns the parts that can give the path this symptom. A failure can come from the way back too.
std::vector<Part> parts_behind(const PathEvidence& evidence, const KeyedPath& path,
                               FindingKind symptom, bool is_bad) {
  const Fabric& fabric = evidence.fabric();
  auto parts = parts_on(fabric, path);
  if (symptom != FindingKind::unreachable) return parts;
  const Route& back = fabric.route(evidence.reversed(path));
  const Route& there = fabric.route(path);
  // A way that answered every probe is not cut, if the other fell silent.
  const auto is_open = [&](const Route& way, const Route& other) {
    return is_bad && way.is_traced && !way.has_silence && way.stretches.empty() &&
           other.has_silence;
  };
  if (is_open(there, back))
    std::erase_if(parts, [](const Part& part) { return part.kind == PartKind::link; });
  if (!is_open(back, there)) add_fabric_parts(fabric, back, parts);
  // Links that no table leads to are idle too.
  if (is_bad && (there.is_traced || !fabric.tables().are_worth_reading())) {
    add_links_by_elimination(evidence, there, parts);
    add_links_by_elimination(evidence, back, parts);
  }
  std::ranges::sort(parts);
  parts.erase(std::unique(parts.begin(), parts.end()), parts.end());
  return parts;
}

bool have_a_common_end(const Histories& paths) {
  return std::ranges::any_of(std::array{paths[0]->path.from, paths[0]->path.to}, [&](Rank end) {
    return std::ranges::all_of(paths, [end](const PathHistory* each) {
      return each->path.from == end || each->path.to == end;
    });
  });
}

Histories confirmed_among(Histories paths) {
  std::erase_if(paths, [](const PathHistory* each) { return !each->is_confirmed(); });
  return paths;
}

class Inference {
 public:
  explicit Inference(const PathEvidence& evidence)
      : evidence_(evidence), fabric_(evidence.fabric()) {}

  std::vector<Suspect> run(bool with_hints) && {
    take_links_that_went_down();
    for (const FindingKind symptom :
         {FindingKind::unreachable, FindingKind::corrupting, FindingKind::lossy,
          FindingKind::intermittent, FindingKind::slow})
      explain(symptom, [&](const PathHistory& each) { return each.symptom == symptom; });
    if (!with_hints) return std::move(found_);
    explains_hints_ = true;
    for (const FindingKind symptom : {FindingKind::lossy, FindingKind::slow}) {
      explain(symptom, [&](const PathHistory& each) {
        return each.hint == symptom && has_an_open_end(each);
      });
    }
    return std::move(found_);
  }

 private:
  struct Candidate {
    Histories bad;
    Histories worked;
  };

  bool has_an_open_end(const PathHistory& history) const {
    return std::ranges::any_of(sides_of(history.path), [&](NicSide side) {
      return !evidence_.is_cleared(side) && !evidence_.was_cleared(side);
    });
  }

  /// A port's own count is proof. When most ports of a switch have one, it is the switch's.
  void take_links_that_went_down() {
    const auto& downs = evidence_.parameters().link_downs;
    std::map<int, std::int64_t> on_switch;
    for (const auto& [rank, times] : downs) ++on_switch[fabric_.switch_of(rank)];
    const auto is_most = [](std::int64_t some, std::int64_t all) {
      return some > 2 && 2 * some > all;
    };
    for (const auto& [rank, times] : downs) {
      const int leaf = fabric_.switch_of(rank);
      const Part part = is_most(std::ssize(downs), fabric_.size()) ? Part{}
                        : is_most(on_switch[leaf], std::ssize(fabric_.ranks_on(leaf)))
                            ? Part{PartKind::whole_switch, leaf}
                            : Part{PartKind::nic, rank};
      if (!absorbing_.contains(part)) take({part, FindingKind::intermittent});
      found_[absorbing_.at(part)].link_downs += times;
    }
  }

  void take(Suspect suspect) {
    const Part& part = suspect.part;
    if (part.is_indivisible() || part.kind == PartKind::cluster || part.kind == PartKind::rail)
      absorbing_.emplace(part, found_.size());
    explained_.insert(suspect.paths.begin(), suspect.paths.end());
    found_.push_back(std::move(suspect));
  }

  /// A part with a graver fault also accounts for the lesser symptoms of the data that crosses it.
  /// If it drops packets, it drops acknowledgements too.
  bool is_accounted_for(const PathHistory& history) {
    if (absorbing_.empty()) return false;
    for (const Part& part : parts_on(fabric_, history.path)) {
      const auto entry = absorbing_.find(part);
      if (entry == absorbing_.end()) continue;
      if (history.symptom != FindingKind::none) found_[entry->second].paths.push_back(&history);
      return true;
    }
    return !is_broken(history.symptom) &&
           std::ranges::any_of(parts_on(fabric_, evidence_.reversed(history.path)),
                               [&](const Part& part) {
                                 const auto entry = absorbing_.find(part);
                                 return entry != absorbing_.end() &&
                                        found_[entry->second].symptom != FindingKind::slow &&
                                        found_[entry->second].symptom != FindingKind::corrupting;
                               });
  }

  template <class IsBad>
  void explain(FindingKind symptom, IsBad&& is_bad) {
    symptom_ = symptom;
    candidates_.clear();
    for (const PathHistory& each : evidence_.paths()) {
      if (!is_bad(each) || is_accounted_for(each)) continue;
      for (const Part& part : parts_behind(evidence_, each.path, symptom, true))
        candidates_[part].bad.push_back(&each);
    }
    if (candidates_.empty()) return;
    for (const PathHistory& each : evidence_.paths()) {
      if (!is_graver(symptom, each.symptom) || is_bad(each)) continue;
      for (const Part& part : parts_behind(evidence_, each.path, symptom, false)) {
        const auto entry = candidates_.find(part);
        if (entry == candidates_.end()) continue;
        // A hint is what stood out from the rest, so the rest speak against a part that holds both.
        const bool is_the_rest =
            explains_hints_ && !part.is_indivisible() && each.hint == FindingKind::none;
        if (is_the_rest || each.last_pass(symptom, part) != nullptr)
          entry->second.worked.push_back(&each);
      }
    }
    cover();
  }

  Histories unexplained(const Candidate& candidate) const {
    Histories left = candidate.bad;
    std::erase_if(left, [&](const PathHistory* each) { return explained_.contains(each); });
    return left;
  }

  /// A part that is bad on some keys while it works on others is not the cause. One good path in
  /// ten may be noise.
  bool is_refuted(const Part& part, const Candidate& candidate, const Histories& bad) const {
    if (!part.is_indivisible() || symptom_ == FindingKind::corrupting) return false;
    std::int32_t since = INT32_MAX;
    for (const PathHistory* each : bad) {
      if (each->persists() || part.kind != PartKind::nic) since = std::min(since, each->since);
    }
    return 10 * std::ranges::count_if(candidate.worked,
                                      [&](const PathHistory* each) {
                                        return each->last_pass(symptom_, part)->observed->window >=
                                               since;
                                      }) >
           std::ssize(bad);
  }

  /// A part that holds smaller ones needs evidence that no one of them would give.
  bool is_spread_over(const Part& part, const Candidate& candidate, const Histories& bad) const {
    const auto end_in = [&](const PathHistory* each) {
      return own_side(fabric_, part, each->path);
    };
    const auto varies = [&](auto member) {
      return std::ranges::any_of(
          bad, [&](auto* each) { return end_in(each).*member != end_in(bad[0]).*member; });
    };
    const bool has_its_directions =
        part.direction != Direction::both || varies(&NicSide::direction);
    const bool is_mostly_bad = bad.size() > candidate.worked.size();
    switch (part.kind) {
      case PartKind::nic:
      case PartKind::path: return has_its_directions;
      case PartKind::host: return has_its_directions && varies(&NicSide::rank) && is_mostly_bad;
      case PartKind::whole_switch:
      case PartKind::rail:
      case PartKind::cluster: return is_mostly_bad && !have_a_common_end(bad);
      case PartKind::link:
      case PartKind::stretch:
      case PartKind::uplinks: break;
    }
    return true;
  }

  /// A part that cannot be the cause costs infinity. Latency grows with a path's length, so only a
  /// NIC or host that is slow with all can be at fault for it, unless a limit is stated.
  double cost_for_each(const Part& part, const Candidate& candidate, const Histories& bad) const {
    const BlameParameters& parameters = evidence_.parameters();
    if (symptom_ == FindingKind::slow && parameters.timed && parameters.failing_floor == 0 &&
        (!part.is_on_a_host() || !candidate.worked.empty()))
      return INFINITY;
    if (bad.empty() || !is_spread_over(part, candidate, bad) || is_refuted(part, candidate, bad))
      return INFINITY;
    const auto count = static_cast<double>(bad.size());
    return (threshold::cost_of_a_part +
            information(count, static_cast<double>(candidate.worked.size()))) /
           count;
  }

  /// A path that is not confirmed may be bad by chance, and so rules out no other link. A NIC's
  /// proof asks for confirmed paths itself.
  std::vector<Part> alternatives_to(const Part& chosen, Histories paths) const {
    if (auto confirmed = confirmed_among(paths); !confirmed.empty() && !chosen.is_on_a_host())
      paths = std::move(confirmed);
    std::vector<Part> others;
    for (const Part& part : parts_behind(evidence_, paths[0]->path, symptom_, true)) {
      const Candidate& candidate = candidates_.at(part);
      if (part == chosen || !part.is_indivisible() || !candidate.worked.empty() ||
          !std::ranges::includes(candidate.bad, paths))
        continue;
      const bool is_itself = chosen.kind == PartKind::nic && part.is_on_a_host() &&
                             fabric_.host_of(part.index) == fabric_.host_of(chosen.index);
      if (!is_itself && (!part.is_on_a_host() || is_spread_over(part, candidate, paths)))
        others.push_back(part);
    }
    return others;
  }

  /// Returns the part, or else the alternative to it, that explains the most confirmed paths.
  Part best_confirmed(const Part& part, const Histories& paths) const {
    auto best = std::pair(confirmed_among(paths).size(), part);
    for (const Part& other : alternatives_to(part, paths)) {
      const Candidate& candidate = candidates_.at(other);
      const Histories left = unexplained(candidate);
      const std::size_t count = confirmed_among(left).size();
      if (count > best.first && !std::isinf(cost_for_each(other, candidate, left)))
        best = {count, other};
    }
    return best.second;
  }

  /// A cost only rises as paths are explained, so a candidate is priced again when it comes up.
  void cover() {
    using Entry = std::tuple<double, std::ptrdiff_t, int, Part>;
    std::priority_queue<Entry, std::vector<Entry>, std::greater<>> queue;
    for (const auto& [part, candidate] : candidates_)
      queue.emplace(0, place_in(smallest_first, part.kind), -part.peer, part);
    while (!queue.empty()) {
      const auto [promised, size, reach, part] = queue.top();
      queue.pop();
      const Candidate& candidate = candidates_.at(part);
      const Histories left = unexplained(candidate);
      const double cost = cost_for_each(part, candidate, left);
      if (std::isinf(cost)) continue;
      if (cost > promised) {
        queue.emplace(cost, size, reach, part);
        continue;
      }
      const Part best = best_confirmed(part, left);
      if (best != part) queue.emplace(cost, size, reach, part);
      const Histories paths = unexplained(candidates_.at(best));
      take({best, symptom_, paths, candidates_.at(best).worked, alternatives_to(best, paths), 0,
            explains_hints_});
    }
  }

  const PathEvidence& evidence_;
  const Fabric& fabric_;
  std::vector<Suspect> found_;
  std::unordered_set<const PathHistory*> explained_;
  /// These suspects spoil all that crosses them. The values are indices into `found_`.
  std::unordered_map<Part, std::size_t, PartHash> absorbing_;
  // The members below belong to the symptom that is being explained.
  bool explains_hints_ = false;
  FindingKind symptom_{};
  std::unordered_map<Part, Candidate, PartHash> candidates_;
};

}  // namespace

std::vector<Suspect> find_suspects(const PathEvidence& evidence, bool with_hints) {
  return Inference(evidence).run(with_hints);
}

}  // namespace fabricmark
