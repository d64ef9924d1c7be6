#include "cluster/relay_grid.hpp"

#include <algorithm>
#include <numeric>

namespace fabricmark {

RelayGrid::RelayGrid(const Strings& hosts) : ranks_(hosts.size()), places_(hosts.size()) {
  std::iota(ranks_.begin(), ranks_.end(), 0);
  std::stable_sort(ranks_.begin(), ranks_.end(),
                   [&](Rank a, Rank b) { return hosts[a] < hosts[b]; });
  for (Rank place = 0; place < size(); ++place) places_[ranks_[place]] = place;
  while (width_ * width_ < size()) ++width_;
}

Rank RelayGrid::relay(Rank from, Rank to) const {
  return at(row_start(from) + places_.at(to) % width_);
}

std::vector<Rank> RelayGrid::relays_of(Rank rank) const {
  std::vector<Rank> relays(width_);
  for (Rank column = 0; column < width_; ++column) relays[column] = at(row_start(rank) + column);
  return relays;
}

std::vector<Rank> RelayGrid::senders_to(Rank relay) const {
  const Rank first = row_start(relay);
  const bool is_lowest = places_[relay] + width_ >= size();
  return {ranks_.begin() + first, is_lowest ? ranks_.end() : ranks_.begin() + first + width_};
}

std::vector<Rank> RelayGrid::column_of(Rank rank) const {
  std::vector<Rank> column;
  for (Rank place = places_.at(rank) % width_; place < size(); place += width_)
    column.push_back(ranks_[place]);
  return column;
}

}  // namespace fabricmark
