#include "results/congestion.hpp"
#include "tests/unit/uneven_latencies.hpp"
#include "tests/unit/verdict_support.hpp"

namespace fabricmark::impact_test {
namespace {

TEST(Impact, GivesAFlowThatIsHeldUpAsMuchWeightAsAQuickOne) {
  for (const bool with_flow_buckets : {true, false}) {
    SimulatedCluster cluster(2, 1,
                             R"({"pattern": "ring", "measure": "latency", "expect": "none"})");
    cluster.run();
    cluster.header.workloads[0].measure = Measure::latency;
    CaseTally& tally = cluster.tally.emplace(cluster.header, 0);
    add_uneven_latencies(tally, 100 * millisecond, with_flow_buckets);
    const VictimFigures figures = victim_figures(tally.workloads()[0], false);
    EXPECT_NEAR(figures.mean.value_or(0), (5 + 100'000) / 2.0, 0.01);
    EXPECT_NEAR(figures.p99.value_or(0), 100'000, 1000);
  }
}

}  // namespace
}  // namespace fabricmark::impact_test
