#pragma once

#include <cmath>

#include "model/verdicts.hpp"

namespace fabricmark {

/// What was measured in one window on one path key of a flow, before anything is judged.
struct Observation {
  /// The path runs in the direction of the data.
  KeyedPath path;
  std::int32_t window{};
  FlowStatus status{};
  bool retest{};
  RetestTraffic traffic{};
  /// Its flow had no other key, and its NICs had no other flow.
  bool exclusive{};
  /// A worker at one of its ends never waited.
  bool out_of_cpu{};
  /// This is its whole flow's goodput in Gb/s or median latency in us, or else NaN.
  double figure = NAN;
  /// Its key carried so many bytes.
  std::int64_t bytes{};
  /// This is the lower of its two NICs' expected ceilings in that window, or else NaN.
  float ceiling = NAN;
  /// The losses are NaN where they cannot be counted.
  float losses = NAN;
  float packets{};
  /// It completed nothing for this long. A gap that its rate explains counts as 0.
  float stall_seconds{};
  /// A worker at one of its ends did not run for `paused_seconds` of the window's `seconds`.
  float paused_seconds{};
  float seconds{};
  /// These shares of the bytes at its transmitter's and its receiver's port were not ours.
  float foreign_tx{};
  float foreign_rx{};

  double loss() const { return losses / std::max(1.0F, packets); }
};

}  // namespace fabricmark
