#include <random>

#include "cluster/clock_model.hpp"
#include "cluster/tree.hpp"
#include "support.hpp"

namespace fabricmark::clock_test {
namespace {

/// A clock with a known offset and drift, behind a network with uneven, heavy-tailed delays.
struct RemoteClock {
  Nanos offset;
  double drift;
  std::mt19937 random{1};

  Nanos at(Nanos reference) const {
    return reference + offset + std::llround(static_cast<double>(reference) * drift);
  }

  ClockReading read(Nanos reference) {
    std::lognormal_distribution<double> jitter(8, 1.5);
    std::vector<RoundTrip> trips(16);
    for (RoundTrip& trip : trips) {
      trip.sent = reference;
      trip.theirs = at(reference += 10 * microsecond + std::llround(jitter(random)));
      trip.returned = reference += 14 * microsecond + std::llround(jitter(random));
    }
    return read_other_clock(trips);
  }
};

TEST(Clocks, TheTrueOffsetLiesWithinTheStatedUncertainty) {
  RemoteClock clock{-5 * 3600 * second, 0};
  for (int i = 0; i < 200; ++i) {
    const auto reading = clock.read(i * second);
    EXPECT_LE(std::abs(reading.offset - clock.offset), reading.uncertainty);
    EXPECT_LT(reading.uncertainty, 20 * microsecond);
  }
}

TEST(Clocks, DriftIsLearntAndKeepsALongWindowAligned) {
  for (const double drift : {-200e-6, 30e-6}) {
    RemoteClock clock{7 * 3600 * second, drift};
    ClockModel model;
    for (int i = 0; i <= 3; ++i) model.add(clock.read(10 * second * i));
    ASSERT_TRUE(model.drift());
    EXPECT_NEAR(*model.drift(), drift, 1e-6);
    // Uncorrected, the end of this window would be off by 1.8 ms or more.
    EXPECT_LT(std::abs(model.to_local(90 * second) - clock.at(90 * second)), 20 * microsecond);
    model.add(clock.read(91 * second));
    EXPECT_LT(std::abs(model.to_reference(clock.at(50 * second)) - 50 * second), 5 * microsecond);
  }
}

TEST(Clocks, NoiseIsNotTakenForDrift) {
  RemoteClock clock{second, 0};
  ClockModel model;
  model.add(clock.read(0));
  EXPECT_EQ(model.drift(), std::nullopt);
  model.add(clock.read(20 * millisecond));
  EXPECT_EQ(model.drift(), std::nullopt);
}

TEST(Tree, VisitsEveryRankOnceInOrderWithFewChildren) {
  for (const Rank size : {1, 2, 3, 7, 8, 1000, 100'000}) {
    Rank next = 0;
    const std::function<void(Rank)> visit = [&](Rank rank) {
      ASSERT_EQ(rank, next++);
      ASSERT_LE(children_of(rank, size).size(), 17);
      for (const Rank child : children_of(rank, size)) {
        ASSERT_EQ(parent_of(child), rank);
        visit(child);
      }
    };
    visit(0);
    EXPECT_EQ(next, size);
  }
}

}  // namespace
}  // namespace fabricmark::clock_test
