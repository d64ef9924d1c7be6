#include "patterns/mix_map.hpp"

#include <fmt/core.h>
#include <algorithm>
#include "base/error.hpp"
#include "patterns/flow_map.hpp"
#include "patterns/selection.hpp"

namespace fabricmark {

MixMap::MixMap(const EndpointTable& table, const Workload& workload)
    : table_(table),
      workload_(workload),
      entries_(mix_of(workload.settings)),
      kinds_(kinds_of(workload.settings)),
      named_(entries_.size()) {
  std::optional<Selector> selector;
  for (std::size_t entry = 0; entry < entries_.size(); ++entry) {
    if (entries_[entry].initiators.empty()) continue;
    if (!selector) selector.emplace(table);
    named_[entry] = at_place(workload.origins.of("mix"),
                             [&] { return selector->select({entries_[entry].initiators}); });
  }
}

std::vector<std::int64_t> MixMap::weights(Rank initiator) const {
  const auto names_it = [&](const Ranks& ranks) {
    return std::binary_search(ranks.begin(), ranks.end(), initiator);
  };
  const bool is_named = std::any_of(named_.begin(), named_.end(), names_it);
  std::vector<std::int64_t> weights(kinds_.size());
  for (std::size_t entry = 0; entry < entries_.size(); ++entry) {
    if (is_named ? !names_it(named_[entry]) : !named_[entry].empty()) continue;
    weights[std::lower_bound(kinds_.begin(), kinds_.end(), entries_[entry].kind) -
            kinds_.begin()] += entries_[entry].weight;
  }
  return weights;
}

void MixMap::require_entries() const {
  if (std::any_of(named_.begin(), named_.end(), [](const Ranks& ranks) { return ranks.empty(); }))
    return;
  Ranks unnamed;
  for (Rank rank = 0; rank < table_.size(); ++rank) {
    if (weights(rank) == std::vector<std::int64_t>(kinds_.size())) unnamed.push_back(rank);
  }
  const auto rounds = unnamed.empty() ? 0 : rounds_of(table_, workload_);
  for (std::int64_t round = 0; round < rounds; ++round) {
    const FlowMap flows(table_, workload_, round);
    for (const Rank rank : unnamed) {
      if (flows.targets(rank).empty()) continue;
      throw InputError(
          fmt::format("{}: has no entry for rank {} ({}), which initiates; name it, or add an "
                      "entry that names nobody",
                      workload_.origins.of("mix"), rank, table_.info(rank).host));
    }
  }
}

}  // namespace fabricmark
