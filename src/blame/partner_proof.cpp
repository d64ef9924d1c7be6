#include "blame/partner_proof.hpp"

#include <algorithm>

namespace fabricmark {
namespace {

/// Says whether the tables give every link that can be behind the path's symptom.
bool is_known_by_tables(const PathEvidence& evidence, const KeyedPath& path, FindingKind symptom) {
  const Fabric& fabric = evidence.fabric();
  return fabric.route(path).is_by_tables() &&
         (symptom != FindingKind::unreachable ||
          fabric.route(evidence.reversed(path)).is_by_tables());
}

bool is_part_of(const Fabric& fabric, int link, const Part& part) {
  if (part.kind == PartKind::link) return link == part.index;
  const bool has_all_links = part.kind == PartKind::whole_switch || part.kind == PartKind::uplinks;
  return has_all_links &&
         (fabric.links()[link].from == part.index || fabric.links()[link].to == part.index);
}

}  // namespace

/// One cable can be bad both ways, so each direction counts by itself.
bool is_bad_with_partners_apart(const PathEvidence& evidence, const Suspect& suspect,
                                const Histories& confirmed, const std::vector<Rank>& healthy,
                                ProofState& state) {
  const auto also_behind = [&](std::vector<int> links, const KeyedPath& path) {
    const std::vector<int> its = links_behind(evidence, path, suspect.symptom);
    std::erase_if(links, [&](int link) { return std::ranges::count(its, link) == 0; });
    return links;
  };
  const NicSide side = own_side(evidence.fabric(), suspect.part, state.best_path->path);
  std::vector<KeyedPath> untried;
  for (const NicSide own : {side, side.facing(side.rank)}) {
    std::optional<std::vector<int>> common;
    for (const PathHistory* each : confirmed) {
      if (own_side(evidence.fabric(), suspect.part, each->path).index() != own.index() ||
          !is_known_by_tables(evidence, each->path, suspect.symptom))
        continue;
      common = common ? also_behind(*common, each->path)
                      : links_behind(evidence, each->path, suspect.symptom);
    }
    if (!common) continue;
    if (common->empty()) return true;
    for (const Rank partner : healthy) {
      const KeyedPath path = own.path_with(partner);
      if (is_known_by_tables(evidence, path, suspect.symptom) &&
          also_behind(*common, path) != *common)
        untried.push_back(path);
    }
  }
  for (const KeyedPath& path : untried) state.wanted.emplace_back(path, RetestTraffic::same);
  return false;
}

bool is_the_only_part_in_doubt(const PathEvidence& evidence, const Suspect& suspect,
                               ProofState& state) {
  const auto is_settled = [&](int link) {
    return evidence.is_free_of(suspect.symptom, link) ||
           is_part_of(evidence.fabric(), link, suspect.part) ||
           std::ranges::count(suspect.alternatives, Part{PartKind::link, link, Direction::tx}) > 0;
  };
  Histories telling = suspect.paths;
  std::erase_if(telling, [&](const PathHistory* each) {
    return !is_known_by_tables(evidence, each->path, suspect.symptom) ||
           !std::ranges::all_of(links_behind(evidence, each->path, suspect.symptom), is_settled);
  });
  if (std::ranges::any_of(telling, &PathHistory::is_confirmed)) return true;
  for (const PathHistory* each : telling)
    state.wanted.emplace_back(each->path, RetestTraffic::same);
  state.wants_a_crossing = telling.empty();
  return false;
}

bool has_fine_ends_around_it(const PathEvidence& evidence, const Suspect& suspect,
                             const AvoidedParts& avoided, ProofState& state) {
  const PathHistory& best_path = *state.best_path;
  const auto goes_around = [&](const KeyedPath& path) {
    const Route& route = evidence.fabric().route(path);
    return (route.stays_in_switch() || route.is_by_tables()) &&
           std::ranges::count(parts_on(evidence.fabric(), path), suspect.part) == 0;
  };
  const auto is_fine = [](const PathHistory& each) { return each.symptom == FindingKind::none; };
  for (const NicSide side : sides_of(best_path.path)) {
    const auto control = std::ranges::find_if(evidence.paths(), [&](const PathHistory& each) {
      if ((side.direction == Direction::tx ? each.path.from : each.path.to) != side.rank)
        return false;
      const Assessment* last = each.assessments.back();
      return is_fine(each) && each.last_pass(suspect.symptom, {PartKind::link}) == last &&
             last->observed->window >= best_path.since && goes_around(each.path);
    });
    if (control != evidence.paths().end()) {
      state.around.push_back(&*control);
      continue;
    }
    for (const Rank partner :
         avoided.partners_for(side, suspect.symptom, threshold::keys_at_a_time)) {
      const KeyedPath path = side.path_with(partner);
      if (goes_around(path) && std::ranges::all_of(evidence.between(path.from, path.to), is_fine))
        state.wanted.emplace_back(path, RetestTraffic::same);
    }
  }
  if (state.around.size() < 2) state.around.clear();
  return !state.around.empty();
}

}  // namespace fabricmark
