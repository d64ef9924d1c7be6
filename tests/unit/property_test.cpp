#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <algorithm>
#include <set>

#include "base/ranges.hpp"
#include "base/units.hpp"
#include "endpoint_tables.hpp"
#include "scenario/scenario.hpp"

namespace fabricmark::property_test {
namespace {

constexpr int most_endpoints = 16384;

const Strings fixed_patterns{"one_to_one",  "ring",        "bisection",     "all_to_all",
                             "many_to_one", "one_to_many", "uniform_random"};

int draw(int least, int most) {
  return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(least, most + 1));
}

/// The definitions, said again in the plainest way, for a full grid with rank 0 as the root.
bool is_flow(const WorkloadSettings& settings, int hosts, int rails, Rank src, Rank dst) {
  const int from = src / rails;
  const int to = dst / rails;
  if (from == to || (settings.pattern.rails == Rails::same && src % rails != dst % rails))
    return false;
  if (settings.pattern.name == "one_to_one") return from == 0 && to == 1;
  if (settings.pattern.name == "ring") return to == (from + 1) % hosts;
  if (settings.pattern.name == "bisection") return from < hosts / 2 && to == from + hosts / 2;
  if (settings.pattern.name == "many_to_one") return dst == 0;
  if (settings.pattern.name == "one_to_many") return src == 0;
  return true;
}

Workload draw_workload() {
  auto workload = workload_of(fixed_patterns[draw(0, 6)]);
  workload.settings.pattern.rails = draw(0, 1) == 0 ? Rails::same : Rails::all;
  workload.settings.pattern.bidirectional = draw(0, 1) == 1;
  return workload;
}

bool matches_definition(const EndpointTable& table, const Workload& workload, int rails,
                        const Ranks& ranks) {
  const FlowMap map(table, workload);
  const auto& settings = workload.settings;
  return std::all_of(ranks.begin(), ranks.end(), [&](Rank self) {
    Ranks targets;
    Ranks sources;
    for (Rank peer = 0; peer < table.size(); ++peer) {
      const bool out = is_flow(settings, table.host_count(), rails, self, peer);
      const bool in = is_flow(settings, table.host_count(), rails, peer, self);
      if (out || (settings.pattern.bidirectional && in)) targets.push_back(peer);
      if (in || (settings.pattern.bidirectional && out)) sources.push_back(peer);
    }
    return map.targets(self) == targets && map.sources(self) == sources;
  });
}

RC_GTEST_PROP(PatternProperty, MatchesItsDefinition, ()) {
  const int rails = draw(1, 16);
  const int hosts = draw(2, draw(0, 1) == 0 ? 9 : most_endpoints / rails);
  const int size = hosts * rails;
  RC_ASSERT(matches_definition(EndpointTable(infos_of(hosts, rails)), draw_workload(), rails,
                               {0, size / 2, size - 1, draw(0, size - 1)}));
}

TEST(PatternProperty, HoldsAtTheFullSize) {
  const EndpointTable table(infos_of(most_endpoints / 8, 8));
  for (const auto& name : fixed_patterns) {
    for (const Rails rails : {Rails::same, Rails::all}) {
      auto workload = workload_of(name);
      workload.settings.pattern.rails = rails;
      EXPECT_TRUE(matches_definition(table, workload, 8, {0, 8, 8191, 8192, 16383})) << name;
    }
  }
}

RC_GTEST_PROP(PatternProperty, BothEndsAgreeOnRaggedGridsAndSubsets, ()) {
  auto infos = infos_of(draw(3, draw(0, 1) == 0 ? 9 : most_endpoints / 8), 8);
  for (int missing = draw(0, 7); missing > 0; --missing) {
    infos.erase(infos.begin() + draw(0, static_cast<int>(infos.size()) - 1));
  }
  const EndpointTable table(infos);
  const auto draw_range = [&] {
    const int first = draw(0, table.size() - 1);
    return std::pair(first, draw(first, table.size() - 1));
  };
  const auto from = draw_range();
  const auto to = draw_range();
  auto workload = draw_workload();
  workload.settings.pattern.from = {std::to_string(from.first) + "-" + std::to_string(from.second)};
  workload.settings.pattern.to = {std::to_string(to.first) + "-" + std::to_string(to.second)};
  const FlowMap map(table, workload);
  for (const Rank self : {from.first, to.first, draw(from.first, from.second)}) {
    const Ranks targets = map.targets(self);
    RC_ASSERT(std::adjacent_find(targets.begin(), targets.end(), std::greater_equal()) ==
              targets.end());
    for (std::size_t i = 0; i < targets.size(); i += 1 + targets.size() / 8) {
      const Ranks sources = map.sources(targets[i]);
      RC_ASSERT(std::binary_search(sources.begin(), sources.end(), self));
      RC_ASSERT(table.info(self).host != table.info(targets[i]).host);
      if (workload.settings.pattern.bidirectional) continue;
      RC_ASSERT(self >= from.first && self <= from.second && targets[i] >= to.first &&
                targets[i] <= to.second);
    }
  }
}

/// Each host's one target in a round, or -1. Both ends must agree, and the rails must.
std::vector<int> host_targets(const EndpointTable& table, const Workload& workload,
                              std::int64_t round) {
  const FlowMap map(table, workload, round);
  std::vector<int> targets(table.host_count(), -1);
  for (Rank rank = 0; rank < table.size(); ++rank) {
    for (const Rank target : map.targets(rank)) {
      int& host = targets[table.host_of(rank)];
      RC_ASSERT(map.sources(target) == Ranks{rank} &&
                (host == -1 || host == table.host_of(target)));
      host = table.host_of(target);
    }
  }
  return targets;
}

RC_GTEST_PROP(PatternProperty, PairsMeetOnceInEachDirectionAndNoHostTwiceInARound, ()) {
  const int hosts = draw(2, 24);
  const EndpointTable table(infos_of(hosts, draw(1, 2)));
  auto workload = workload_of("pairs");
  const bool both_ways = workload.settings.pattern.bidirectional = draw(0, 1) == 1;
  const auto rounds = rounds_of(table, workload);
  RC_ASSERT(rounds == (hosts - 1 + hosts % 2) * (both_ways ? 1 : 2));
  std::set<std::pair<int, int>> met;
  for (std::int64_t round = 0; round < rounds; ++round) {
    const auto targets = host_targets(table, workload, round);
    for (int host = 0; host < hosts; ++host) {
      if (targets[host] < 0) continue;
      RC_ASSERT(met.emplace(host, targets[host]).second &&
                targets[targets[host]] == (both_ways ? host : -1));
    }
  }
  RC_ASSERT(std::ssize(met) == hosts * (hosts - 1));
}

RC_GTEST_PROP(PatternProperty, RandomPatternsLoadEveryHostOnceAndFollowTheSeed, ()) {
  const int hosts = draw(20, 200);
  const EndpointTable table(infos_of(hosts, 2));
  const bool ring = draw(0, 1) == 1;
  auto workload = workload_of(ring ? "random_ring" : "permutation");
  workload.settings.pattern.seed = draw(0, 1'000'000);
  const auto targets = host_targets(table, workload, 0);
  const std::set<int> reached(targets.begin(), targets.end());
  RC_ASSERT(std::ssize(reached) == hosts && !reached.contains(-1));
  int steps = 1;
  for (int host = targets[0]; host != 0; host = targets[host]) ++steps;
  RC_ASSERT(!ring || steps == hosts);
  RC_ASSERT(targets == host_targets(table, workload, 0) &&
            targets != host_targets(table, workload, 1));
  ++workload.settings.pattern.seed;
  RC_ASSERT(targets != host_targets(table, workload, 0));
}

std::string one_to(int count) {
  Strings numbers;
  for (int number = 1; number <= count; ++number) numbers.push_back(std::to_string(number));
  return join(numbers, ",");
}

RC_GTEST_PROP(SweepProperty, GivesEachCombinationOnceAndEveryCaseFitsTheCluster, ()) {
  const int hosts = draw(8, most_endpoints / 8);
  const int doublings = draw(0, 5);
  const int depths = draw(2, 4);
  const int degrees = draw(1, 3);
  const bool zipped = draw(0, 1) == 1;
  ScenarioSource source{"",
                        "",
                        {{"hosts", "h[0-" + std::to_string(hosts - 1) + "]"},
                         {"pattern", "many_to_one"},
                         {"size", "4KiB.." + std::to_string(4096 << doublings)},
                         {"depth", one_to(depths)},
                         {"qps", one_to(depths)},
                         {"senders", one_to(degrees)}}};
  if (zipped) source.flags.push_back({"zip", "depth,qps"});
  const auto scenario = load_scenario(source, Transport::rc);

  std::set<std::array<std::int64_t, 4>> combinations;
  std::set<std::string> names;
  for (const Case& each : scenario.cases) {
    const auto& settings = each.workloads.at(0).settings;
    combinations.insert({settings.size, *settings.depth, *settings.qps, *settings.pattern.senders});
    names.insert(each.name);
    RC_ASSERT(!zipped || settings.depth == settings.qps);
  }
  const std::size_t expected = (doublings + 1) * depths * (zipped ? 1 : depths) * degrees;
  RC_ASSERT(scenario.cases.size() == expected && combinations.size() == expected &&
            names.size() == expected);
  const EndpointTable table(infos_of(hosts, 8), scenario.run.hosts);
  RC_ASSERT(std::ssize(FlowMap(table, scenario.cases.back().workloads[0]).sources(0)) == degrees);
}

RC_GTEST_PROP(RangeProperty, FoldingLosesNoName, ()) {
  std::set<std::string> names;
  for (int count = draw(1, 60); count > 0; --count) {
    names.insert(Strings{"gpu", "r1n", "r2n", "gpu0", "gpu00"}[draw(0, 4)] +
                 std::to_string(draw(0, 120)) + (draw(0, 3) == 0 ? "-ib0" : ""));
  }
  const auto again = expand_names(fold_names({names.begin(), names.end()}));
  RC_ASSERT(again.size() == names.size() && std::set(again.begin(), again.end()) == names);
}

RC_GTEST_PROP(UnitProperty, WhatIsPrintedReadsBack, ()) {
  const std::int64_t value = std::int64_t{draw(0, 1'000'000)} << draw(0, 30);
  RC_ASSERT(parse_bytes(format_bytes(value)) == value &&
            parse_duration(format_duration(value)) == value);
}

}  // namespace
}  // namespace fabricmark::property_test
