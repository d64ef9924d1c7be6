#include "verdict/shortfalls.hpp"

#include <algorithm>
#include <tuple>

#include "base/ranges.hpp"
#include "model/queue_pairs.hpp"

namespace fabricmark {

void Shortfalls::add_case(const CaseTally& tally, const Judgement& judgement) {
  const auto merit = [](const Best& each) {
    return std::tuple(each.size, !each.shortfall, each.shortfall.value_or(Shortfall()).percent);
  };
  for (const ClearanceRecord& row : judgement.clearances) {
    Best now{std::min(tally.workloads()[0].record.size.value_or(0), large_message)};
    if (row.reference == Reference::none) now.shortfall = {tally.record().case_id, row.percent};
    for (const Rank rank : expand_numbers(row.ranks)) {
      Best& best = sides_.try_emplace(NicSide{rank, row.direction}.index(), now).first->second;
      if (merit(now) > merit(best)) best = now;
    }
  }
}

std::optional<Shortfall> Shortfalls::of(NicSide side) const {
  const auto found = sides_.find(side.index());
  return found != sides_.end() ? found->second.shortfall : std::nullopt;
}

}  // namespace fabricmark
