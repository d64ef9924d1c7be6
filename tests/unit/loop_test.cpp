// The real loop, meter and defaults, on a simulated wire and a simulated clock.

#include <deque>

#include "base/units.hpp"
#include "model/workload_settings.hpp"
#include "simulated_clock.hpp"
#include "support.hpp"
#include "traffic/tuning.hpp"
#include "traffic/worker/loops.hpp"

namespace fabricmark::loop_test {
namespace {

struct Wire {
  double gbps;
  Nanos round_trip;
  Nanos dies_at = INT64_MAX;
};

/// Each lane has a wire of its own.
class SimulatedLink {
 public:
  SimulatedLink(const std::vector<Wire>& wires, LaneStates& lane_states, std::int64_t size,
                std::int64_t depth)
      : lane_states_(lane_states), size_(size), depth_(depth) {
    for (const Wire& wire : wires) lanes_.push_back({wire});
  }

  void load(Lane lane) { post(lane, depth_); }
  void refill(const Progress& progress) { post(progress.lane, progress.counts.ops); }
  void unload(Lane /*lane*/) { draining_ = true; }
  static bool made_progress(Lane /*lane*/) { return false; }

  void idle(bool /*yields*/) {
    Nanos next = SimulatedClock::time + millisecond;
    for (const auto& lane : lanes_) {
      if (!lane.flying.empty() && lane.flying[0].first < lane.wire.dies_at)
        next = std::min(next, lane.flying[0].first);
    }
    SimulatedClock::time = std::max(SimulatedClock::time, next);
  }

  std::span<const Progress> poll() {
    done_.clear();
    for (Lane lane = 0; lane < lanes_.size(); ++lane) {
      auto& flying = lanes_[lane].flying;
      while (!flying.empty() &&
             flying[0].first <= std::min(SimulatedClock::time, lanes_[lane].wire.dies_at)) {
        done_.push_back({lane, {flying[0].second * size_, flying[0].second}});
        flying.pop_front();
      }
      if (draining_ && flying.empty()) lane_states_.close(lane);
    }
    return done_;
  }

 private:
  struct LaneState {
    Wire wire;
    double busy_until = 0;
    std::deque<std::pair<Nanos, std::int64_t>> flying{};
  };

  void post(Lane index, std::int64_t count) {
    LaneState& lane = lanes_[index];
    while (count > 0) {
      const auto group = std::min(count, signal_interval(size_, depth_));
      count -= group;
      lane.busy_until = std::max(lane.busy_until, static_cast<double>(SimulatedClock::time)) +
                        static_cast<double>(group * size_ * 8) / lane.wire.gbps;
      lane.flying.emplace_back(static_cast<Nanos>(lane.busy_until) + lane.wire.round_trip, group);
    }
  }

  LaneStates& lane_states_;
  std::int64_t size_;
  std::int64_t depth_;
  std::vector<LaneState> lanes_;
  std::vector<Progress> done_;
  bool draining_ = false;
};

struct Simulation {
  Simulation(const std::vector<Wire>& wires, double nominal_gbps, std::int64_t size, Nanos length)
      : duration(length),
        lane_states(wires.size()),
        context({Intervals({length, length / 10, length / 100, length / 7}), length / 5},
                lane_states, std::vector<std::uint32_t>(wires.size()), 100 * length) {
    SimulatedClock::time = 0;
    context.flow_timeout = length;
    SimulatedLink link(wires, lane_states, size,
                       default_depth(size, nominal_gbps, std::ssize(wires), 1));
    drive_sender<SimulatedClock>(link, context);
  }

  double gbps(Lane lane) const {
    return gigabits_per_second(static_cast<double>(context.meter.in_window(lane).bytes),
                               to_seconds(duration));
  }

  Nanos duration;
  LaneStates lane_states;
  WorkerContext context;
};

TEST(Defaults, FillFastLinksAcrossALargeFabric) {
  for (const double gbps : {400, 800}) {
    for (const std::int64_t size : {4 * kibibyte, 64 * kibibyte, 8 * mebibyte}) {
      const Simulation run({{gbps, 15 * microsecond}}, gbps, size, 50 * millisecond);
      EXPECT_NEAR(run.gbps(0), gbps, gbps * 0.005) << size;
    }
  }
}

TEST(Defaults, MeasureA30MegabitLinkBehindAFastPort) {
  for (const double nominal : {10, 400}) {
    for (const std::int64_t size : {std::int64_t{64}, 4 * kibibyte, 64 * kibibyte}) {
      const Simulation run({{0.03, millisecond}}, nominal, size, 10 * second);
      EXPECT_NEAR(run.gbps(0), 0.03, 0.0001) << size;
      EXPECT_EQ(run.lane_states.fault(0).status, FlowStatus::ok);
    }
  }
}

TEST(Defaults, AreThoseOfTheMeasurementRules) {
  EXPECT_EQ(default_depth(65536, 400, 1, 1), 77);
  EXPECT_EQ(default_depth(65536, 10, 1, 1), 4);
  EXPECT_EQ(default_depth(65536, std::nullopt, 1, 1), 4);
  EXPECT_EQ(default_depth(gibibyte, 400, 1, 1), 2);
  EXPECT_EQ(default_depth(65536, 400, 4095, 1), 1);
  EXPECT_EQ(default_depth(8, 400, 1, 1), 512);
  EXPECT_EQ(signal_interval(8, 512), 64);
  EXPECT_EQ(signal_interval(4096, 512), 16);
  EXPECT_EQ(signal_interval(mebibyte, 5), 1);
  EXPECT_EQ(time_per_message(1'000'000'000, 400, 1000), 20 * second);
  const WorkloadSettings reads{.transport = Transport::rc, .op = Operation::read};
  EXPECT_EQ(qps_per_flow(reads, 400, 8, 16), 4);
  WorkloadSettings writes = reads;
  writes.op = Operation::write;
  writes.size = mebibyte;
  EXPECT_EQ(qps_per_flow(writes, 200, 8, 16), 2);
  EXPECT_EQ(qps_per_flow(writes, 800, 8, 16), 8);
  writes.depth = 1;
  EXPECT_EQ(qps_per_flow(writes, 800, 8, 16), 1);
  EXPECT_EQ(qps_per_flow(reads, 400, 128, 16), 1);
  EXPECT_EQ(qps_per_flow(reads, 100, 8, 16), 1);
}

TEST(Loop, ASlowOrDeadLaneDoesNotHoldBackTheOthers) {
  const Simulation run({{1, microsecond}, {0.1, microsecond}, {1, microsecond, 500 * millisecond}},
                       10, 4096, second);
  EXPECT_NEAR(run.gbps(0), 1, 0.005);
  EXPECT_NEAR(run.gbps(1), 0.1, 0.001);
  EXPECT_EQ(run.lane_states.fault(0).status, FlowStatus::ok);
  EXPECT_EQ(run.lane_states.fault(2).status, FlowStatus::stalled);
  EXPECT_NEAR(to_seconds(SimulatedClock::time), 1.55, 0.06);
}

TEST(Loop, FramesInsideTheWindowAddUpToItsCount) {
  const Simulation run({{1, microsecond}}, 10, 4096, second);
  const Intervals& intervals = run.context.timeline.intervals;
  Counts inside;
  for (std::int64_t i = 0; i < run.context.meter.frames_ready(); ++i) {
    if (intervals.phase(i) == Phase::window) inside += run.context.meter.frame(i)[0];
  }
  EXPECT_EQ(inside, run.context.meter.in_window(0));
  EXPECT_NEAR(static_cast<double>(run.context.meter.total(0).bytes), 1.11 * 125e6, 0.5e6);
}

TEST(Intervals, NeverStraddleAnEdgeOfTheWindow) {
  const Intervals intervals({.duration = 250, .warmup = 150, .cooldown = 20, .interval = 100});
  std::vector<Nanos> edges;
  for (std::int64_t i = 0; i <= intervals.count(); ++i) edges.push_back(intervals.begin(i));
  EXPECT_THAT(edges, ElementsAre(-150, -100, 0, 100, 200, 250, 270));
}

TEST(Meter, SaysWhenFramesWereNotTakenInTime) {
  Meter meter({Intervals({.duration = 1000, .interval = 1}), 0}, {0}, 10);
  meter.advance(10);
  EXPECT_FALSE(meter.overflowed());
  meter.advance(100);
  EXPECT_TRUE(meter.overflowed());
}

}  // namespace
}  // namespace fabricmark::loop_test
