#pragma once

// How one clock relates to another. No message is sent here.

#include <deque>
#include <optional>
#include <span>

#include "base/clock.hpp"

namespace fabricmark {

/// A question sent and answered: `sent` and `returned` by our clock, `theirs` by the other.
struct RoundTrip {
  Nanos sent{};
  Nanos theirs{};
  Nanos returned{};
};

/// When a clock read `at`, it was ahead of the reference by `offset`, give or take `uncertainty`.
struct ClockReading {
  Nanos at{};
  Nanos offset{};
  Nanos uncertainty{};
};

/// Cristian's algorithm. The other clock was read between each question and its answer, however
/// uneven the two delays, so the quickest trip bounds it best.
ClockReading read_other_clock(std::span<const RoundTrip> trips);

/// Follows this rank's clock against rank 0's over a run.
class ClockModel {
 public:
  void add(const ClockReading& reading);

  const ClockReading& latest() const { return readings_.back(); }
  /// The drift, where 1e-6 is one part per million fast. It is nullopt while the readings' errors
  /// could explain it all.
  std::optional<double> drift() const;

  /// Converts an instant of rank 0's clock, by looking ahead from the latest reading.
  Nanos to_local(Nanos reference) const;
  /// Converts an instant of our clock that lies between the last two readings.
  Nanos to_reference(Nanos local) const;

 private:
  std::deque<ClockReading> readings_;
};

}  // namespace fabricmark
