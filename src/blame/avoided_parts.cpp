#include "blame/avoided_parts.hpp"

#include <algorithm>

namespace fabricmark {

AvoidedParts::AvoidedParts(const PathEvidence& evidence, const std::vector<Suspect>& suspects,
                           const std::vector<Part>& accused)
    : evidence_(evidence) {
  for (const int link : evidence.parameters().degraded_links)
    parts_[{PartKind::link, link, Direction::tx}] = false;
  for (const Part& part : accused) parts_[part] = true;
  // A larger suspect is tested by going through it.
  for (const Suspect& each : suspects) {
    if (each.part.is_on_a_host() || each.part.kind == PartKind::link)
      parts_[each.part] = parts_[each.part] || each.symptom != FindingKind::slow;
  }
}

bool AvoidedParts::contains(NicSide side) const {
  const Rank host = evidence_.fabric().host_of(side.rank);
  for (const Direction direction : {Direction::tx, Direction::rx, Direction::both}) {
    for (const Part& part :
         {Part{PartKind::nic, side.rank, direction}, {PartKind::host, host, direction}}) {
      const auto entry = parts_.find(part);
      if (entry != parts_.end() && (entry->second || direction != side.facing(0).direction))
        return true;
    }
  }
  return false;
}

bool AvoidedParts::are_on(const KeyedPath& path, const Part& except) const {
  if (parts_.empty()) return false;
  const Fabric& fabric = evidence_.fabric();
  for (const bool back : {false, true}) {
    const KeyedPath way = back ? evidence_.reversed(path) : path;
    const Route& route = fabric.route(way);
    std::vector<Part> crossed;
    add_fabric_parts(fabric, route, crossed);
    // A trace ends before a cut, so one that has a gap may well cross it.
    for (const RouteGap& stretch : route.stretches) {
      if (!route.is_traced || fabric.links_in(stretch).empty()) continue;
      for (const int link : fabric.links_in(stretch).front())
        crossed.push_back({PartKind::link, link, Direction::tx});
    }
    for (const Part& part : crossed) {
      const auto entry = parts_.find(part);
      if (entry != parts_.end() && part != except && (!back || entry->second)) return true;
    }
  }
  return false;
}

std::vector<Rank> AvoidedParts::partners_for(NicSide side, FindingKind symptom,
                                             std::size_t most) const {
  const Fabric& fabric = evidence_.fabric();
  struct Preference {
    bool on_another_rail{};
    bool unproven{};
    bool is_behind{};
    bool on_another_switch{};
    Rank distance{};
    Rank rank{};

    // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 takes the ordering's 0 for a pointer
    auto operator<=>(const Preference&) const = default;
  };
  std::vector<Preference> all;
  for (Rank rank = 0; rank < fabric.size(); ++rank) {
    if (fabric.host_of(rank) == fabric.host_of(side.rank) || !evidence_.is_present(rank)) continue;
    if (evidence_.parameters().rails_are_apart && !fabric.are_peers(rank, side.rank)) continue;
    all.push_back({fabric.rail_of(rank) != fabric.rail_of(side.rank),
                   !evidence_.is_free_of(symptom, side.facing(rank)),
                   symptom == FindingKind::slow && evidence_.is_behind(side.facing(rank)),
                   fabric.switch_of(rank) != fabric.switch_of(side.rank),
                   std::abs(rank - side.rank), rank});
  }
  std::ranges::make_heap(all, std::greater());
  std::vector<Rank> best;
  for (auto end = all.end(); end != all.begin() && best.size() < most; --end) {
    std::pop_heap(all.begin(), end, std::greater());
    const Rank rank = std::prev(end)->rank;
    const KeyedPath path = side.path_with(rank);
    const bool is_spoilt =
        fabric.tables().are_worth_reading() && fabric.route(path).is_by_tables() && are_on(path);
    if (!is_spoilt && !contains(side.facing(rank))) best.push_back(rank);
  }
  return best;
}

}  // namespace fabricmark
