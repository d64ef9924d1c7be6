#include "patterns/grid.hpp"

#include <algorithm>
#include <map>

namespace fabricmark {

Grid::Grid(std::vector<Seat> seats, const Strings& host_order) : seats_(std::move(seats)) {
  const bool one_host = std::all_of(seats_.begin(), seats_.end(),
                                    [&](const Seat& seat) { return seat.host == seats_[0].host; });
  std::map<std::string, int> numbers;
  const auto number_of = [&](const std::string& host) {
    return numbers.emplace(host, static_cast<int>(numbers.size())).first->second;
  };
  for (const auto& host : host_order) number_of(host);
  for (Rank rank = 0; rank < size(); ++rank) {
    const int host = one_host ? rank : number_of(seat(rank).host);
    host_of_.push_back(host);
    rail_of_.push_back(one_host ? 0 : seat(rank).rail);
    if (host >= host_count()) ranks_by_host_.resize(host + 1);
    ranks_by_host_[host].push_back(rank);
  }
}

}  // namespace fabricmark
