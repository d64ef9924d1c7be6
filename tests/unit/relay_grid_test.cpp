#include "cluster/relay_grid.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <set>

namespace fabricmark::relay_grid_test {
namespace {

/// Deals the ranks to the hosts in turn, as a launcher may.
Strings dealt(Rank ranks, Rank hosts) {
  Strings names;
  for (Rank rank = 0; rank < ranks; ++rank) names.push_back(std::to_string(rank % hosts));
  return names;
}

bool has(const std::vector<Rank>& ranks, Rank rank) { return std::ranges::count(ranks, rank) == 1; }

TEST(RelayGrid, EveryPairHasARouteAndEachHopIsExpected) {
  for (Rank size = 1; size <= 40; ++size) {
    const RelayGrid grid(dealt(size, 3));
    for (Rank from = 0; from < size; ++from) {
      for (Rank to = 0; to < size; ++to) {
        const Rank relay = grid.relay(from, to);
        ASSERT_TRUE(has(grid.relays_of(from), relay) && has(grid.column_of(relay), to)) << size;
        ASSERT_EQ(has(grid.relays_of(from), to), has(grid.senders_to(to), from)) << size;
        ASSERT_EQ(has(grid.column_of(from), to), has(grid.column_of(to), from)) << size;
      }
    }
  }
}

TEST(RelayGrid, AHostOfAHundredThousandRanksKeepsWithinTheDefaultArpTable) {
  for (const Rank hosts : {12'500, 100'000}) {
    const RelayGrid grid(dealt(100'000, hosts));
    for (Rank host = 0; host < hosts; host += hosts / 50) {
      std::set<Rank> neighbours;
      for (Rank rank = host; rank < 100'000; rank += hosts) {
        for (const std::vector<Rank>& met :
             {grid.relays_of(rank), grid.senders_to(rank), grid.column_of(rank)}) {
          for (const Rank other : met) neighbours.insert(other % hosts);
        }
      }
      EXPECT_LT(neighbours.size(), 800);
    }
  }
}

}  // namespace
}  // namespace fabricmark::relay_grid_test
