// Random faults in a simulated cluster of 4,096 endpoints, against what blame names.

#include <gtest/gtest.h>

#include <numbers>

#include "tests/unit/simulated_cluster.hpp"
#include "verdict/standing.hpp"

namespace fabricmark::blame_simulation_test {
namespace {

constexpr int hosts = 512;
constexpr int rails = 8;
constexpr int per_switch = 32;
constexpr double noise = 0.02;

struct Fault {
  PartKind part{};
  std::string kind;
  Direction direction{};
  /// An endpoint of the part.
  Rank at{};
  Rank peer{};
  double speed = 1;
};

int host_of(Rank rank) { return rank / rails; }
int rail_of(Rank rank) { return rank % rails; }
int switch_of(Rank rank) { return rail_of(rank) * hosts + host_of(rank) / per_switch; }

bool holds(const Fault& fault, Rank rank) {
  switch (fault.part) {
    case PartKind::host: return host_of(rank) == host_of(fault.at);
    case PartKind::rail: return rail_of(rank) == rail_of(fault.at);
    case PartKind::uplinks: return switch_of(rank) == switch_of(fault.at);
    default: return rank == fault.at;
  }
}

bool hits(const Fault& fault, Rank from, Rank to) {
  if (fault.part == PartKind::path) return from == fault.at && to == fault.peer;
  if (fault.part == PartKind::uplinks && switch_of(from) == switch_of(to)) return false;
  return (fault.direction != Direction::rx && holds(fault, from)) ||
         (fault.direction != Direction::tx && holds(fault, to));
}

/// No flow could show a slow part that lies wholly behind another, so such a pair is one fault.
bool hides(const Fault& outer, const Fault& inner) {
  if (inner.part == PartKind::path)
    return hits(outer, inner.at, inner.peer) || holds(outer, inner.at) || holds(outer, inner.peer);
  if (outer.part == PartKind::path) return false;
  if (outer.part == inner.part) return holds(outer, inner.at);
  const bool contains =
      (outer.part == PartKind::host && inner.part == PartKind::nic) ||
      (outer.part == PartKind::rail && inner.part != PartKind::host && inner.kind == "slow");
  return contains && holds(outer, inner.at);
}

std::string name_of(const Fault& fault, const std::vector<Endpoint>& endpoints) {
  const Endpoint& at = endpoints[fault.at];
  return headline({.kind = fault.kind,
                   .host = at.host,
                   .device = fault.part == PartKind::host ? "" : at.device,
                   .direction = fault.direction,
                   .part = fault.part,
                   .peer_host = endpoints[fault.peer].host,
                   .peer_device = endpoints[fault.peer].device,
                   .rail = at.rail,
                   .switch_name = at.switch_name});
}

Fault draw_fault(Random& random, const std::vector<std::pair<Rank, Rank>>& paths,
                 bool has_topology) {
  // A quarter cost just the 10% that must still be found.
  Fault fault{PartKind::nic,
              "slow",
              static_cast<Direction>(random.below(3)),
              static_cast<Rank>(random.below(hosts * rails)),
              0,
              random.below(4) == 0 ? 0.9 : 0.9 - 0.8 * random.fraction()};
  const auto dice = random.below(100);
  if (dice < 10) return {PartKind::nic, "unreachable", Direction::both, fault.at};
  if (dice < 18) fault.kind = "lossy";
  if (dice >= 18 && dice < 24) fault.kind = "corrupting";
  if (dice >= 24 && dice < 39) fault.part = PartKind::host;
  if (dice >= 39 && dice < 49 && has_topology) fault.part = PartKind::uplinks;
  if (dice == 49) return {PartKind::rail, "slow", Direction::both, fault.at, 0, fault.speed};
  if (dice >= 50 && dice < 65) {
    const auto [from, to] = paths[random.below(paths.size())];
    return {PartKind::path, "slow", Direction::tx, from, to, fault.speed};
  }
  return fault;
}

double gaussian(Random& random) {
  return std::sqrt(-2 * std::log(1 - random.fraction())) *
         std::cos(2 * std::numbers::pi * random.fraction());
}

struct Score {
  int right = 0;
  Strings wrongly_named;
  Strings missed;
  std::size_t most_retest_windows = 0;
};

void simulate(int seed, Score& score) {
  Random random(seed_of({seed}));
  const bool has_topology = seed % 4 != 0;
  SimulatedCluster cluster(hosts, rails, has_topology ? per_switch : 0,
                           R"({"pattern": "pairs", "schedule": "quick"})");
  std::vector<std::pair<Rank, Rank>> paths;
  for (const auto& round : cluster.schedule())
    paths.insert(paths.end(), round.begin(), round.end());
  std::vector<Fault> faults;
  for (const auto count = random.below(21); faults.size() < count;) {
    const Fault fault = draw_fault(random, paths, has_topology);
    if (std::ranges::none_of(
            faults, [&](const Fault& other) { return hides(other, fault) || hides(fault, other); }))
      faults.push_back(fault);
  }

  const Judgement judgement = cluster.run([&](const Situation& flow) {
    Fate fate;
    for (const Fault& fault : faults) {
      if (!hits(fault, flow.from, flow.to)) continue;
      fate.speed = std::min(fate.speed, fault.speed);
      if (fault.kind == "lossy") fate.sequence_errors = 20000;
      if (fault.kind == "corrupting" && fate.status == FlowStatus::ok)
        fate.status = FlowStatus::corrupt;
      if (fault.kind == "unreachable") fate.status = FlowStatus::stalled;
    }
    fate.speed *= 1 + noise * gaussian(random);
    return fate;
  });

  std::set<std::string> truth;
  for (const Fault& fault : faults) truth.insert(name_of(fault, cluster.header.endpoints));
  for (const Finding& finding : judgement.findings) {
    if (finding.alternatives.empty() && truth.erase(headline(finding)) > 0) {
      ++score.right;
    } else {
      score.wrongly_named.push_back(fmt::format("seed {}: {}: {} {}", seed, headline(finding),
                                                finding.evidence, finding.alternatives));
    }
  }
  for (const auto& name : truth) score.missed.push_back(fmt::format("seed {}: {}", seed, name));
  std::set<std::int32_t> windows;
  for (const RetestRecord& retest : judgement.retests) windows.insert(retest.window);
  score.most_retest_windows = std::max(score.most_retest_windows, windows.size());
}

TEST(BlameSimulation, NamesRandomFaultsAndNothingElse) {
  // Others can be tried, as a check that the rules do not merely fit these.
  const auto first = static_cast<int>(whole_number(environment("FIRST_SEED")).value_or(1));
  const auto count = static_cast<int>(whole_number(environment("SEEDS")).value_or(100));
  Score score;
  for (int seed = first; seed < first + count; ++seed) simulate(seed, score);
  const double precision =
      score.right / static_cast<double>(score.right + score.wrongly_named.size());
  const double recall = score.right / static_cast<double>(score.right + score.missed.size());
  fmt::print(
      "{} faults named; precision {:.2f}%, recall {:.2f}%; at most {} windows of retests\nwrong: "
      "{}\nmissed: {}\n",
      score.right, 100 * precision, 100 * recall, score.most_retest_windows,
      join(score.wrongly_named, "\n  "), join(score.missed, "\n  "));
  EXPECT_GT(score.right, 5 * count);
  EXPECT_GE(precision, 0.99);
  EXPECT_GE(recall, 0.99);
}

}  // namespace
}  // namespace fabricmark::blame_simulation_test
