#include "verdict/coverage.hpp"

#include "base/ranges.hpp"

namespace fabricmark {

void Clearances::add(NicSide side, Reference reference) {
  references_.resize(std::max(references_.size(), side.index() + 1));
  using enum Reference;
  constexpr std::array weakest_first{none, peers, ceiling, limit};
  Reference& met = references_[side.index()];
  if (place_in(weakest_first, reference) > place_in(weakest_first, met)) met = reference;
}

void Clearances::add(const std::vector<ClearanceRecord>& records) {
  for (const ClearanceRecord& record : records) {
    for (const Rank rank : expand_numbers(record.ranks))
      add({rank, record.direction}, record.reference);
  }
}

std::vector<ClearanceRecord> Clearances::records(std::int32_t case_id) const {
  std::map<std::pair<Direction, Reference>, std::vector<int>> ranks;
  for (const NicSide side : all_sides((std::ssize(references_) + 1) / 2)) {
    if (of(side) != Reference::none) ranks[{side.direction, of(side)}].push_back(side.rank);
  }
  std::vector<ClearanceRecord> rows;
  rows.reserve(ranks.size());
  for (const auto& [key, its] : ranks)
    rows.push_back({case_id, key.first, key.second, fold_numbers(its)});
  return rows;
}

void LinkCoverage::add(const std::vector<LinkVerdict>& records) {
  for (const LinkVerdict& record : records) {
    LinkVerdict& known =
        links_
            .try_emplace({record.switch_name, record.port, record.peer_switch, record.peer_port},
                         record)
            .first->second;
    known.crossed = known.crossed || record.crossed;
    if (known.standing != HostStanding::bad && record.standing != HostStanding::untested)
      known.standing = record.standing;
  }
}

}  // namespace fabricmark
