#include "endpoint_tables.hpp"
#include "patterns/selection.hpp"
#include "support.hpp"

namespace fabricmark::patterns_test {
namespace {

std::string flows(const EndpointTable& table, const Workload& workload,
                  const std::vector<int>& groups = {}) {
  const FlowMap map(table, workload, 0, groups);
  Strings all;
  for (Rank src = 0; src < table.size(); ++src) {
    for (const Rank dst : map.targets(src))
      all.push_back(std::to_string(src) + ">" + std::to_string(dst));
  }
  return join(all, " ");
}

TEST(Patterns, OnOneHostEachEndpointIsAHost) {
  const EndpointTable table(infos_of(1, 4));
  EXPECT_EQ(flows(table, workload_of("one_to_one")), "0>1");
  EXPECT_EQ(flows(table, workload_of("ring")), "0>1 1>2 2>3 3>0");
  EXPECT_EQ(flows(table, workload_of("bisection")), "0>2 1>3");
  EXPECT_EQ(flows(table, workload_of("many_to_one")), "1>0 2>0 3>0");
  EXPECT_EQ(flows(table, workload_of("one_to_many")), "0>1 0>2 0>3");
}

TEST(Patterns, ARingClosesAroundTheEndpointsThatRest) {
  const EndpointTable table(infos_of(6, 1));
  EXPECT_EQ(flows(table, workload_of("ring"), {0, -1, -1, 0, -1, 0}), "0>3 3>5 5>0");
  EXPECT_EQ(flows(table, workload_of("ring"), {1, 1, 0, 2, 0, 0}), "0>1 1>0 2>4 4>5 5>2");
  EXPECT_EQ(flows(table, workload_of("bisection"), {0, -1, 0, 0, 0, 1}), "0>3");
}

TEST(Patterns, BothEndsAgreeOnTheFlowsWithinGroups) {
  const EndpointTable table(infos_of(6, 2));
  Random random(1);
  for (const char* pattern : {"ring", "random_ring", "permutation", "all_to_all", "pairs"}) {
    for (int trial = 0; trial < 40; ++trial) {
      Workload workload = workload_of(pattern);
      workload.settings.pattern.bidirectional = trial % 2 == 0;
      std::vector<int> groups(table.size());
      for (int& group : groups) group = static_cast<int>(random.below(3)) - 1;
      const FlowMap map(table, workload, 0, groups);
      std::set<std::pair<Rank, Rank>> sent;
      std::set<std::pair<Rank, Rank>> expected;
      for (Rank self = 0; self < table.size(); ++self) {
        for (const Rank peer : map.targets(self)) sent.emplace(self, peer);
        for (const Rank peer : map.sources(self)) expected.emplace(peer, self);
      }
      EXPECT_EQ(sent, expected) << pattern;
    }
  }
}

TEST(Patterns, AFullMeshIsCountedAsItIsListed) {
  auto infos = infos_of(5, 3);
  infos.erase(infos.begin() + 4);
  const EndpointTable table(infos);
  for (int choice = 0; choice < 16; ++choice) {
    Workload workload = workload_of("all_to_all");
    PatternSettings& pattern = workload.settings.pattern;
    pattern.bidirectional = (choice & 1) != 0;
    pattern.rails = (choice & 2) != 0 ? Rails::all : Rails::same;
    if ((choice & 4) != 0) pattern.from = {"h0", "h1", "h2:d1"};
    if ((choice & 8) != 0) pattern.to = {"h1:d0", "h2", "h3"};
    const FlowMap map(table, workload);
    for (Rank rank = 0; const FlowEnds& ends : map.ends()) {
      EXPECT_EQ(ends.initiated, std::ssize(map.targets(rank))) << choice;
      EXPECT_EQ(ends.targeted, std::ssize(map.sources(rank++))) << choice;
    }
  }
}

TEST(Patterns, TheLastOfAnOddNumberOfHostsRestsInBisection) {
  EXPECT_EQ(flows(EndpointTable(infos_of(3, 2)), workload_of("bisection")), "0>2 1>3");
}

TEST(Patterns, RailsKeepTheirNumbersWhenANicIsMissing) {
  auto infos = infos_of(2, 3);
  infos.erase(infos.begin() + 3);
  EXPECT_EQ(flows(EndpointTable(infos), workload_of("one_to_one")), "1>3 2>4");
}

TEST(Patterns, HostsFollowTheGivenOrder) {
  EXPECT_EQ(flows(EndpointTable(infos_of(3, 1), {"h2", "h1", "h0"}), workload_of("ring")),
            "0>2 1>0 2>1");
}

TEST(Patterns, AreLaidOverFromAndTo) {
  const EndpointTable table(infos_of(6, 1));
  auto pair = workload_of("one_to_one");
  pair.settings.pattern.from = {"h4"};
  pair.settings.pattern.to = {"h2"};
  EXPECT_EQ(flows(table, pair), "4>2");
  auto ring = workload_of("ring");
  ring.settings.pattern.from = ring.settings.pattern.to = {"h[1,3,5]"};
  EXPECT_EQ(flows(table, ring), "1>3 3>5 5>1");
  auto halves = workload_of("bisection");
  halves.settings.pattern.from = {"4-5"};
  halves.settings.pattern.to = {"0-1"};
  EXPECT_EQ(flows(table, halves), "4>0 5>1");
  auto incast = workload_of("many_to_one");
  incast.settings.pattern.from = {"h[0-1]"};
  EXPECT_EQ(flows(table, incast), "0>2 1>2");
}

TEST(Patterns, SendersAreSpreadOverHostsFromTheRootsRail) {
  const EndpointTable table(infos_of(3, 2));
  auto incast = workload_of("many_to_one");
  incast.settings.pattern.root = "h0:d1";
  incast.settings.pattern.senders = 3;
  EXPECT_EQ(flows(table, incast), "2>1 3>1 5>1");
  incast.settings.pattern.senders = 5;
  EXPECT_THAT(complaint<Unsupported>([&] { flows(table, incast); }),
              HasSubstr("more than the 4 endpoints"));
}

TEST(Patterns, ARootIsOneEndpoint) {
  auto incast = workload_of("many_to_one");
  incast.settings.pattern.root = "h1";
  EXPECT_THAT(complaint([&] { flows(EndpointTable(infos_of(3, 2)), incast); }),
              HasSubstr("is ranks 2-3"));
}

TEST(Patterns, NoFlowIsAnError) {
  auto pair = workload_of("one_to_one");
  pair.settings.pattern.from = {"h0:d0"};
  pair.settings.pattern.to = {"h1:d1"};
  const EndpointTable table(infos_of(2, 2));
  EXPECT_THAT(complaint([&] { FlowMap(table, pair).require_flows(); }),
              HasSubstr("\"rails\" is \"all\""));
}

TEST(Selection, NamesAreExact) {
  const EndpointTable table(infos_of(12, 12));
  EXPECT_THAT(Selector(table).select({"h1:d1"}), ElementsAre(13));
  EXPECT_THAT(Selector(table).select({"h[0-1]:d[0,11]", "5"}), ElementsAre(0, 5, 11, 12, 23));
  EXPECT_EQ(Selector(table).select({"*:d3"}).size(), 12);
  EXPECT_THAT(complaint([&] { Selector(table).select({"h1:d12"}); }),
              HasSubstr("has device \"d12\""));
  EXPECT_THAT(complaint([&] { Selector(table).select({"144"}); }), HasSubstr("0 to 143"));
}

}  // namespace
}  // namespace fabricmark::patterns_test
