// The time until rates are fair, from series whose answer is known.

#include "results/convergence.hpp"

#include <cmath>

#include "base/units.hpp"
#include "scenario/scenario.hpp"
#include "tests/unit/support.hpp"

namespace fabricmark::convergence_test {
namespace {

/// Rank 2 joins rank 1 in sending to rank 0, a second into the window. `late_gbps` gives its part
/// of 100 Gb/s in each interval of 10 ms since then, and `pause_at` is one in which nothing moves.
JoinRecord join_with(const std::function<double(int)>& late_gbps, int pause_at = -1,
                     std::int64_t rounding_bytes = 1000) {
  const Scenario scenario = load_scenario(
      {"s.json",
       R"({"duration": "3s", "interval": "10ms", "workloads": [{}, {"start_delay": "1s"}]})",
       {}},
      Transport::rc);
  const std::vector<Endpoint> endpoints(3);
  JoinWatch watch(scenario.cases[0], endpoints);
  for (int at = 0; at < 200; ++at) {
    for (const std::int32_t workload : {0, 1}) {
      const double gbps = at == pause_at ? 0 : workload == 1 ? late_gbps(at) : 100 - late_gbps(at);
      watch.add(std::vector{Sample{.workload = workload,
                                   .rank = workload + 1,
                                   .direction = Direction::tx,
                                   .peer = 0,
                                   .start_seconds = 1 + at * 0.01,
                                   .seconds = 0.01,
                                   .bytes = std::llround(gbps * 1e7 / 8)}});
    }
  }
  for (const std::int32_t workload : {0, 1})
    watch.add(std::vector{
        FlowRecord{.workload = workload, .src = workload + 1, .rounding_bytes = rounding_bytes}});
  return watch.records(0).at(0);
}

double ramp(int at) { return std::min(50.0, 2.0 * at); }

TEST(Convergence, EndsWithTheLastStepBeforeTheRatesHold) {
  EXPECT_NEAR(join_with(ramp).convergence_us.value(), 230e3, 1);
  const auto overshoots = [](int at) { return at < 3 ? 50 : at < 40 ? 70 : 50; };
  EXPECT_NEAR(join_with(overshoots).convergence_us.value(), 400e3, 1);
}

TEST(Convergence, ALaterPauseDoesNotUndoIt) {
  EXPECT_NEAR(join_with(ramp, 190).convergence_us.value(), 230e3, 11e3);
}

TEST(Convergence, RatesThatSwingOrEndUnfairNeverWere) {
  EXPECT_EQ(join_with([](int at) { return at % 4 < 2 ? 30 : 70; }).outcome,
            JoinOutcome::never_fair);
  EXPECT_EQ(join_with([](int at) { return at < 100 ? 50 : 30; }).outcome, JoinOutcome::never_fair);
}

TEST(Convergence, LargeMessagesLeaveItUnknown) {
  EXPECT_EQ(join_with(ramp, -1, gibibyte).outcome, JoinOutcome::too_coarse);
}

}  // namespace
}  // namespace fabricmark::convergence_test
