#include "blame/path_evidence.hpp"

#include <algorithm>

namespace fabricmark {
namespace {

void add_assessment(PathHistory& history, const Assessment& assessment) {
  if (assessment.observed->traffic != RetestTraffic::same)
    return history.other_traffic.push_back(&assessment);
  history.assessments.push_back(&assessment);
  const bool was_fine = history.symptom == FindingKind::none && history.hint == FindingKind::none;
  if (assessment.shows_a_fault()) {
    if (!is_broken(history.symptom) || is_graver(assessment.symptom, history.symptom))
      history.symptom = assessment.symptom;
  } else if (assessment.symptom == FindingKind::none && !is_broken_or_stalled(history.symptom)) {
    history.symptom = FindingKind::none;
  }
  history.hint = history.symptom == FindingKind::none && assessment.other_cause == OtherCause::none
                     ? assessment.symptom
                     : FindingKind::none;
  if (was_fine) history.since = assessment.observed->window;
}

bool passes(const Assessment& assessment, FindingKind of, const Part& part) {
  if (of == FindingKind::unreachable) return assessment.symptom != of;
  if (of == FindingKind::corrupting) return !is_broken(assessment.symptom);
  if (of == FindingKind::lossy && assessment.is_by_totals) return false;
  if (of != FindingKind::slow) return assessment.symptom == FindingKind::none;
  if (assessment.is_limited_by_host) return false;
  if (part.is_on_a_host())
    return assessment.symptom == FindingKind::none && assessment.clears_nics[0] &&
           assessment.clears_nics[1];
  const bool is_trunk = part.kind == PartKind::link || part.kind == PartKind::stretch;
  return assessment.good && (!is_trunk || assessment.could_fill_links());
}

}  // namespace

const Assessment* PathHistory::last_pass(FindingKind of, const Part& part) const {
  for (auto each = assessments.rbegin(); each != assessments.rend(); ++each) {
    if (passes(**each, of, part)) return *each;
  }
  return nullptr;
}

std::int64_t PathHistory::confirmations() const {
  return std::ranges::count_if(assessments, [&](const Assessment* each) {
    return each->symptom == symptom && each->shows_a_fault() &&
           (each->alone || is_broken(each->symptom));
  });
}

bool PathHistory::is_confirmed() const {
  const bool once_is_enough = is_broken(symptom) || assessments.back()->observed->retest;
  return confirmations() >= (once_is_enough ? 1 : threshold::confirmations);
}

bool PathHistory::has_recovered() const {
  return std::ranges::any_of(assessments, [&](const Assessment* each) {
    return each->observed->window > since && is_graver(symptom, each->symptom) &&
           (each->symptom == FindingKind::none || is_broken(symptom));
  });
}

PathEvidence::PathEvidence(const Fabric& fabric, const BlameParameters& parameters,
                           std::span<const Observation> observations,
                           std::span<const Sharing> sharing)
    : fabric_(fabric),
      parameters_(parameters),
      assessments_(assess(fabric, parameters, observations, sharing)),
      sides_(2 * static_cast<std::size_t>(fabric.size())),
      links_(fabric.links().size()) {
  std::vector<const Assessment*> sorted;
  sorted.reserve(assessments_.all.size());
  for (const Assessment& each : assessments_.all) {
    if (each.observed->traffic != RetestTraffic::fan) sorted.push_back(&each);
  }
  std::ranges::stable_sort(sorted, {}, [](const Assessment* each) { return each->observed->path; });
  for (const Assessment* each : sorted) {
    const KeyedPath& path = each->observed->path;
    if (paths_.empty() || paths_.back().path != path) paths_.push_back({path});
    add_assessment(paths_.back(), *each);
  }
  // A variant whose port was taken has a key of its own, which proves nothing.
  std::erase_if(paths_, [](const PathHistory& each) { return each.assessments.empty(); });
  for (const PathHistory& history : paths_) note(history);
  gather_fans();
  for (SideState& side : sides_)
    side.cleared = side.cleared || side.borderline >= threshold::confirmations;
}

/// A side is also a partner in the fans of others, in which it has fewer flows.
void PathEvidence::gather_fans() {
  std::map<std::pair<std::int32_t, std::size_t>, std::vector<const Assessment*>> by_window;
  for (const Assessment& each : assessments_.all) {
    if (each.observed->traffic != RetestTraffic::fan) continue;
    for (const NicSide side : sides_of(each.observed->path))
      by_window[{each.observed->window, side.index()}].push_back(&each);
  }
  for (auto& [key, flows] : by_window) {
    auto& fan = sides_[key.second].fan;
    if (flows.size() > fan.size()) fan = std::move(flows);
  }
}

void PathEvidence::note(const PathHistory& history) {
  const bool works = history.last_pass(FindingKind::unreachable, {}) != nullptr;
  const Assessment& last = *history.assessments.back();
  std::size_t end = 0;
  for (const NicSide at : sides_of(history.path)) {
    SideState& side = sides_[at.index()];
    side.had_flows = true;
    side.retested = side.retested || last.observed->retest;
    side.works = side.works || (works && history.symptom != FindingKind::unreachable);
    side.intact = side.intact || (works && !is_broken(history.symptom));
    for (const Assessment* each : history.assessments) {
      const bool clears = history.symptom == FindingKind::none && each->clears_nics.at(end);
      const bool is_borderline =
          each->symptom == FindingKind::none && !each->good && !std::isnan(each->share);
      side.cleared = side.cleared || clears;
      side.kept_up = side.kept_up || (each->keeps_up.at(end) && (clears || is_borderline));
      side.best_share = std::fmax(side.best_share, each->nic_shares.at(end));
      side.passed_by_itself = side.passed_by_itself || (clears && !each->is_by_totals);
      if (is_borderline) ++side.borderline;
    }
    if (history.symptom != FindingKind::none) --side.borderline;
    ++end;
  }
  if (links_.empty()) return;
  const bool clears = history.symptom == FindingKind::none && last.symptom == FindingKind::none &&
                      last.could_fill_links() && last.good;
  const double across = parameters_.earlier.value_or(HealthyScores()).across_switches;
  const double of_earlier_run =
      across > assessments_.usual_across ? assessments_.usual_across / across : 1;
  const bool keeps_up = parameters_.timed || !(last.share * of_earlier_run < threshold::clearing);
  for (const int link : fabric_.route(history.path).links) {
    links_[link].crossed = true;
    links_[link].carried = links_[link].carried || works;
    links_[link].cleared = links_[link].cleared || clears;
    links_[link].kept_up = links_[link].kept_up || (clears && keeps_up);
  }
  // A plan without ports has links that stand for several cables, which one key cannot clear.
  for (const RouteGap& stretch : fabric_.route(history.path).stretches) {
    for (const auto& choices : fabric_.links_in(stretch)) {
      if (choices.size() == 1) links_[choices[0]].crossed = true;
    }
  }
  if (!works) return;
  for (const int link : fabric_.route(reversed(history.path)).links) links_[link].carried = true;
}

std::span<const PathHistory> PathEvidence::between(Rank from, Rank to) const {
  const auto ends = [](const PathHistory& each) { return std::pair(each.path.from, each.path.to); };
  return {std::ranges::lower_bound(paths_, std::pair(from, to), {}, ends),
          std::ranges::upper_bound(paths_, std::pair(from, to), {}, ends)};
}

bool PathEvidence::is_free_of(FindingKind symptom, NicSide side) const {
  const SideState& state = sides_[side.index()];
  return symptom == FindingKind::unreachable  ? state.works
         : symptom == FindingKind::corrupting ? state.intact
                                              : state.cleared || was_cleared(side);
}

std::vector<int> links_behind(const PathEvidence& evidence, const KeyedPath& path,
                              FindingKind symptom) {
  std::vector<int> links = evidence.fabric().route(path).links;
  if (symptom == FindingKind::unreachable)
    std::ranges::copy(evidence.fabric().route(evidence.reversed(path)).links,
                      std::back_inserter(links));
  return links;
}

}  // namespace fabricmark
