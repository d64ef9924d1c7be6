// Who meets whom in the short schedules of pairs.

#include "tests/unit/verdict_support.hpp"

namespace fabricmark::schedules_test {
namespace {

TEST(Schedules, QuickGivesEveryEndpointTwoPartnersEachWayInSixRounds) {
  for (const int hosts : {3, 4, 5, 6, 7, 33, 512}) {
    const auto rounds = SimulatedCluster({hosts, 2, 4}, Topo::leaves, quick_pairs).schedule();
    EXPECT_EQ(rounds.size(), 6);
    std::vector<std::set<Rank>> targets(hosts * 2);
    std::vector<std::set<Rank>> sources(hosts * 2);
    for (const auto& round : rounds) {
      std::set<Rank> busy;
      for (const auto& [src, dst, key] : round) {
        EXPECT_TRUE(busy.insert(src).second && busy.insert(dst).second && src % 2 == dst % 2);
        targets[src].insert(dst);
        sources[dst].insert(src);
      }
    }
    EXPECT_EQ(targets, sources);
    for (const auto& partners : targets) EXPECT_GE(partners.size(), 2) << hosts;
  }
}

TEST(Schedules, UplinksSendsEveryEndpointOutOfItsSwitchAtOnce) {
  for (const int hosts : {16, 20, 61}) {
    for (const auto& round : SimulatedCluster({hosts, 2, 8}, Topo::leaves,
                                              R"({"pattern": "pairs", "schedule": "uplinks"})")
                                 .schedule()) {
      EXPECT_EQ(round.size(), hosts * 2);
      for (const auto& [src, dst, key] : round) EXPECT_NE(src / 16, dst / 16);
    }
  }
}

}  // namespace
}  // namespace fabricmark::schedules_test
