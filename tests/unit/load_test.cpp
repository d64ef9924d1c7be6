// The real conversation loop on a simulated NIC and clock, and the parts that it times and checks
// with.
#include <fmt/core.h>
#include <deque>
#include <numeric>
#include <set>
#include "scenario/scenario.hpp"
#include "simulated_clock.hpp"
#include "support.hpp"
#include "traffic/per_op/per_operation_loop.hpp"
#include "traffic/worker/worker_lanes.hpp"

namespace fabricmark::load_test {

namespace {

/// Takes `service` for each operation, one after another, and `delay` more to complete it.
struct SimulatedChannel {
  LaneStates& lane_states;
  Nanos service;
  Nanos delay;
  /// The worker itself is held for 500 ms at this time.
  Nanos stalls_at;
  Nanos busy_until = 0;
  std::deque<Nanos> flying{};
  std::uint32_t done = 0;
  std::vector<Nanos> posts{};

  bool gather() {
    if (SimulatedClock::time >= stalls_at) {
      SimulatedClock::time += 500 * millisecond;
      stalls_at = INT64_MAX;
    }
    for (; !flying.empty() && flying.front() <= SimulatedClock::time; flying.pop_front()) ++done;
    return done > 0;
  }
  void deliver(auto& listener) { listener.sent(0, std::exchange(done, 0)); }
  void stage(Lane /*lane*/, std::int64_t /*first*/, std::span<const std::uint32_t> kinds) {
    for (auto left = kinds.size(); left > 0; --left) {
      posts.push_back(SimulatedClock::time);
      busy_until = std::max(busy_until, SimulatedClock::time) + service;
      flying.push_back(busy_until + delay);
    }
  }
  void flush(Lane /*lane*/) {}
  void answer(Lane /*lane*/, std::int64_t /*sequence*/) {}
  void probe(Lane /*lane*/, std::int64_t /*sequence*/) {}
  void finish(Lane lane) { lane_states.close(lane); }
  static bool made_progress(Lane /*lane*/) { return false; }
  void idle(bool /*yields*/, Nanos patience) const {
    const Nanos next = flying.empty() ? millisecond : flying.front() - SimulatedClock::time;
    SimulatedClock::time += std::max<Nanos>(0, std::min({patience, next, millisecond}) - 30);
  }
};

/// One flow on a NIC that takes 100,000 operations a second, each 5 µs more to complete.
struct Load {
  static constexpr Nanos service = 10 * microsecond;
  static constexpr Nanos opens = second;

  explicit Load(const std::string& settings, Nanos stalls_at = INT64_MAX)
      : the_case(load_scenario(
                     {"s.json", R"({"warmup": "10ms", "cooldown": "10ms", )" + settings + "}", {}},
                     Transport::rc)
                     .cases.at(0)),
        protocol(the_case.window, the_case.workloads[0].settings),
        workers(assign_lanes({.workload = the_case.workloads[0],
                              .window = the_case.window,
                              .ends = {{1, true, {1}}},
                              .flow_counts = {1, 1, 1},
                              .qps = 1,
                              .rank_timeout = 1000 * second,
                              .keep_alive = [] {}},
                             protocol)),
        context({Intervals(the_case.window), opens}, workers[0].lane_states, {0}, 1000 * second),
        channel{workers[0].lane_states, service, 5 * microsecond, stalls_at} {
    SimulatedClock::time = 0;
    context.flow_timeout = 10 * second;
    context.command = WorkerCommand::senders_done;
    run_per_operation<SimulatedClock>(channel, *workers[0].plan, context, *workers[0].stats);
  }

  double rate() const {
    return static_cast<double>(context.meter.in_window(0).ops) /
           to_seconds(the_case.window.duration);
  }
  const WorkerStats& stats() const { return *workers[0].stats; }

  Case the_case;
  Protocol protocol;
  std::deque<WorkerLanes> workers;
  WorkerContext context;
  SimulatedChannel channel;
};

TEST(OpenLoop, HoldsItsRateFromAHundredASecondToFourFifthsOfTheUnpacedOne) {
  EXPECT_NEAR(Load(R"("duration": "100ms", "mix": "write:8")").rate(), 100'000, 100);
  for (const int rate : {100, 1'000, 33'333, 80'000}) {
    const Load load(
        fmt::format(R"("rate": "{}ops", "duration": {:.3f}, "size": 8)", rate, 5'000.0 / rate));
    EXPECT_NEAR(load.rate(), rate, rate * 0.001);
  }
  for (const char* arrivals : {"poisson", "uniform"}) {
    const Load load(fmt::format(
        R"("rate": "5.12Mbps", "duration": 1.5, "size": 8, "arrivals": "{}")", arrivals));
    EXPECT_NEAR(load.rate(), 80'000, 800) << arrivals;
  }
}

/// Kolmogorov and Smirnov's distance between a pacer's gaps, over their mean, and a distribution.
double distance(Arrivals arrivals, double (*cumulative)(double)) {
  constexpr double mean = 1e6;
  Pacer pacer(arrivals, mean, {}, 0, 0, 7);
  std::vector<double> gaps(20'000);
  for (double& gap : gaps) {
    const Nanos before = pacer.due();
    pacer.advance();
    gap = static_cast<double>(pacer.due() - before) / mean;
  }
  std::sort(gaps.begin(), gaps.end());
  double largest = 0;
  for (std::size_t i = 0; i < gaps.size(); ++i)
    largest = std::max(largest, std::abs(cumulative(gaps[i]) - static_cast<double>(i) / 20'000));
  return largest;
}

TEST(OpenLoop, GapsPassADistributionTest) {
  const double critical = 1.36 / std::sqrt(20'000);
  const auto exponential = [](double gap) { return 1 - std::exp(-gap); };
  EXPECT_LT(distance(Arrivals::poisson, exponential), critical);
  EXPECT_LT(distance(Arrivals::uniform, [](double gap) { return gap / 2; }), critical);
  EXPECT_GT(distance(Arrivals::uniform, exponential), critical);
}

TEST(Exponential, FollowsItsDistributionFarIntoTheTail) {
  constexpr int draws = 2'000'000;
  constexpr double width = 0.25;
  std::array<int, 41> counts{};
  Random random(1);
  for (int draw = 0; draw < draws; ++draw)
    ++counts[std::min(static_cast<int>(Exponential::table().draw(random) / width), 40)];
  for (int bin = 0; bin <= 40; ++bin) {
    const double beyond = bin == 40 ? 0 : std::exp(-width * (bin + 1));
    const double expected = draws * (std::exp(-width * bin) - beyond);
    EXPECT_NEAR(counts[bin], expected, 4 * std::sqrt(expected)) << bin;
  }
}

TEST(MessageSequence, DrawsEachKindByTheRemainderOfItsNumber) {
  const Load load(R"("duration": "10ms", "mix": [{"op": "write", "size": 8},
      {"op": "write", "size": 9}, {"op": "write", "size": 10}, {"op": "read", "size": 8},
      {"op": "read", "size": 9}])");
  for (const std::vector<std::int64_t>& weights :
       {std::vector<std::int64_t>{3, 0, 1, 999'983, 0}, {1, 1, 0, 0, 0}, {1, 2, 3, 4, 5}}) {
    const MessageSequence messages(load.protocol, weights, 7);
    std::vector<std::uint32_t> kinds(5'000);
    messages.fill(100, kinds);
    for (std::int64_t sequence = 100; sequence < 5'100; ++sequence) {
      auto rest = static_cast<std::int64_t>(scramble(7 + sequence * golden_step) %
                                            std::reduce(weights.begin(), weights.end()));
      std::uint32_t kind = 0;
      for (; rest >= weights[kind]; ++kind) rest -= weights[kind];
      ASSERT_EQ(kinds[sequence - 100], kind);
      ASSERT_EQ(messages.kind(sequence), kind);
    }
  }
}

TEST(CycleCounter, GivesWayToTheKernelsClockWhenItSteps) {
  const CycleCounter counter(0.5);
  EXPECT_EQ(counter.span(1'000, 3'000, 1'040), 1'000);
  EXPECT_EQ(counter.span(1'000, 9'000, 1'040), 1'040);
  EXPECT_EQ(counter.span(1'000, 900, 1'040), 1'040);
}

TEST(CycleCounter, AgreesWithTheKernelsClock) {
  const auto counter = CycleCounter::find();
  if (!counter) return;
  const auto raw_now = [] { return static_cast<double>(read_clock(CLOCK_MONOTONIC_RAW)); };
  const double outer_start = raw_now();
  const auto before = CycleCounter::read_after();
  const double inner_start = raw_now();
  sleep_for(5 * millisecond);
  const double inner = raw_now() - inner_start;
  const auto span =
      static_cast<double>(counter->span(before, CycleCounter::read_after(), INT64_MAX));
  EXPECT_GT(span, inner * 0.999);
  EXPECT_LT(span, (raw_now() - outer_start) * 1.001);
}

TEST(OpenLoop, AStallShowsInTheTailFromDueButNotFromThePost) {
  const Load load(R"("measure": "latency", "rate": "1kops", "duration": 10)", 4 * second);
  const auto due = figures_of(load.stats().from_due[0]);
  EXPECT_EQ(due.count, 10'000);
  EXPECT_NEAR(*due.p50_us, 15, 0.3);
  // 500 were due in the stall; the worst 100 waited for over 400 ms.
  EXPECT_NEAR(*due.p99_us, 400e3, 6e3);
  EXPECT_NEAR(*due.max_us, 500e3, 1.1e3);
  EXPECT_NEAR(*figures_of(load.stats().from_post[0]).p999_us, 15, 0.3);
}

TEST(OpenLoop, WhatWasNeverPostedIsKeptAsALowerBound) {
  const Load load(R"("measure": "latency", "rate": "10Mops", "duration": "100ms")");
  const LaneStats& notes = load.stats().lanes[0];
  const auto due = figures_of(load.stats().from_due[0]);
  EXPECT_NEAR(static_cast<double>(notes.due_ops), 1e6, 1);
  EXPECT_NEAR(static_cast<double>(notes.posted_ops), 100e3 / 15, 70);
  EXPECT_EQ(due.unfinished, notes.due_ops);
  EXPECT_NEAR(*due.p50_us, 60e3, 600);
}

TEST(Load, BurstsStartOnTheWindowsOwnGrid) {
  for (const std::string pace : {R"("depth": 2)", R"("rate": "50kops")"}) {
    const Load load(R"("duration": "100ms", "burst_on": "2ms", "burst_off": "5ms", )" + pace);
    std::set<Nanos> firsts;
    for (const Nanos post : load.channel.posts) {
      const Nanos into = (post - Load::opens + 70 * millisecond) % (7 * millisecond);
      ASSERT_LT(into, 2 * millisecond + microsecond);
      if (into < microsecond) firsts.insert(post - into);
    }
    EXPECT_EQ(firsts.size(), 17);
  }
}

TEST(OpenLoop, PacersThatShareArrivalsTakeEachExactlyOnce) {
  std::multiset<Nanos> dues;
  for (std::uint32_t index = 0; index < 5; ++index) {
    Pacer pacer(Arrivals::fixed, 500, {}, 0, 0, 7, {index, 5});
    for (; pacer.due() < 100'000; pacer.advance()) dues.insert(pacer.due());
  }
  Nanos next = 0;
  for (const Nanos due : dues) ASSERT_EQ(due, std::exchange(next, next + 100));
  EXPECT_EQ(next, 100'000);
}

TEST(SequenceWatch, TellsLateFromRepeatedAcrossAWrap) {
  SequenceWatch watch;
  std::vector<bool> fresh;
  for (const int sequence : {0, 2, 1, 1, 2, 4098, 4097, 4098})
    fresh.push_back(watch.is_new(sequence));
  EXPECT_THAT(fresh, ElementsAre(true, true, true, false, false, true, true, false));
  EXPECT_EQ(std::pair(watch.reordered(), watch.duplicates()),
            (std::pair<std::int64_t, std::int64_t>(2, 3)));
  EXPECT_EQ(widen_sequence(3, 32, 0xffffffff), 0x100000003);
  EXPECT_EQ(widen_sequence(0x7ffffffe, 31, 0x80000001), 0x7ffffffe);
}

TEST(Histogram, PercentilesOfMergedPartsAreWithinOnePercentOfSorting) {
  Random random(3);
  std::vector<Nanos> spans(50'000);
  std::array<Histogram, 3> parts;
  for (Nanos& span : spans) {
    span = std::llround(std::exp(25 * random.fraction()));
    parts[random.below(3)].add(span);
  }
  parts[0].merge(parts[1]);
  parts[0].merge(parts[2]);
  std::sort(spans.begin(), spans.end());
  for (const int in_10000 : {1, 1000, 5000, 9000, 9900, 9990, 9999, 10000}) {
    const auto exact = static_cast<double>(spans[in_10000 * 5 - 1]);
    EXPECT_NEAR(*parts[0].percentile(in_10000 / 1e4), exact, exact * 0.008);
  }
  EXPECT_EQ(parts[0].moments().most, spans.back());
}

std::string inspect(const std::vector<std::byte>& bytes) {
  ValidationResult validation;
  validation.check(9, 42, 9, std::ssize(bytes), bytes);
  return validation.describe();
}

std::vector<std::byte> stamped(std::uint64_t key, std::int64_t sequence) {
  std::vector<std::byte> bytes(1001);
  Payload(key, sequence).stamp(bytes);
  return bytes;
}

TEST(Payload, EveryFlippedByteIsFoundWhereverAPartBegins) {
  const Payload payload(42, 9);
  auto bytes = stamped(42, 9);
  for (std::int64_t at = 0; at < std::ssize(bytes); ++at) {
    const auto start = at % 13;
    const auto part = std::span(bytes).subspan(start);
    payload.stamp(part, start);
    ASSERT_EQ(bytes[at], payload.byte(at));
    bytes[at] ^= std::byte{4};
    ASSERT_EQ(payload.find_mismatch(part, start), at);
    bytes[at] ^= std::byte{4};
  }
  EXPECT_EQ(inspect(bytes), "");
}

TEST(Payload, AWrongWordTellsWhereItBelongs) {
  auto bytes = stamped(42, 9);
  std::swap_ranges(&bytes[256], &bytes[320], &bytes[512]);
  EXPECT_EQ(inspect(bytes), "message 9, offset 256: misplaced bytes, which belong at offset 512");
  EXPECT_THAT(inspect(stamped(42, 5)), HasSubstr("stale bytes, which belong to payload 5"));
  EXPECT_THAT(inspect(stamped(scramble(1), 9)), HasSubstr("no message of this flow"));
}

}  // namespace

}  // namespace fabricmark::load_test
