#pragma once

#include <cmath>

#include "model/verdicts.hpp"

namespace fabricmark {

/// One queue pair or socket in one window, as it was measured.
struct Observation {
  /// In the direction of its data.
  KeyedPath path;
  std::int32_t window{};
  FlowStatus status{};
  bool retest{};
  RetestTraffic traffic{};
  /// Its flow had no other queue pair or socket, and its NICs had no other flow.
  bool exclusive{};
  /// A worker at one of its ends never waited.
  bool out_of_cpu{};
  /// Its whole flow's goodput in Gb/s, or median latency in us. NaN if it has none.
  double figure = NAN;
  /// NaN where its losses cannot be counted.
  float losses = NAN;
  float packets{};
  /// The longest that it completed nothing, where that is longer than its rate explains.
  float stall_seconds{};
  /// How long a worker at one of its ends did not run, and the window's length.
  float paused_seconds{};
  float seconds{};
  /// The share of the bytes at its transmitter's and its receiver's port that was not ours.
  float foreign_tx{};
  float foreign_rx{};

  double loss() const { return losses / std::max(1.0F, packets); }
};

}  // namespace fabricmark
