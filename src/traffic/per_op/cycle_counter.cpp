#include "traffic/per_op/cycle_counter.hpp"

#include "base/sysfs.hpp"

namespace fabricmark {

namespace {

struct ClockAndCycles {
  Nanos time{};
  std::uint64_t cycles{};
};

/// Takes the quickest of several tries, since any one may be interrupted. NTP may be slewing the
/// other clocks by several percent, but not the raw one.
ClockAndCycles read_clock_and_cycles() {
  constexpr int tries = 32;
  ClockAndCycles best;
  std::uint64_t quickest = UINT64_MAX;
  for (int attempt = 0; attempt < tries; ++attempt) {
    const std::uint64_t before = CycleCounter::read_after();
    const Nanos time = read_clock(CLOCK_MONOTONIC_RAW);
    const std::uint64_t took = CycleCounter::read_after() - before;
    if (took >= quickest) continue;
    quickest = took;
    best = {time, before + took / 2};
  }
  return best;
}

std::optional<CycleCounter> calibrate_cycle_counter() {
  const ClockAndCycles first = read_clock_and_cycles();
  while (read_clock(CLOCK_MONOTONIC_RAW) - first.time < millisecond) sleep_for(millisecond);
  const ClockAndCycles last = read_clock_and_cycles();
  if (last.cycles <= first.cycles) return std::nullopt;
  return CycleCounter(static_cast<double>(last.time - first.time) /
                      static_cast<double>(last.cycles - first.cycles));
}

}  // namespace

std::optional<CycleCounter> CycleCounter::find() {
  if (first_line("/sys/devices/system/clocksource/clocksource0/current_clocksource") != "tsc")
    return std::nullopt;
  static const auto calibrated = calibrate_cycle_counter();
  return calibrated;
}

}  // namespace fabricmark
