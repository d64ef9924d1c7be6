#pragma once

#include <optional>
#include "base/clock.hpp"

namespace fabricmark {

/// Times a span with x86's time-stamp counter, which is quicker to read than the kernel's clock.
class CycleCounter {
 public:
  explicit CycleCounter(double nanos_per_cycle) : nanos_per_cycle_(nanos_per_cycle) {}

  /// Gives one only while the kernel keeps its own time by it, and so has found it steady and the
  /// same on all cores. The first call takes a millisecond.
  static std::optional<CycleCounter> find();

  /// No later store, such as a doorbell, is seen before this reading is taken.
  static std::uint64_t read_before() {
#ifdef __x86_64__
    return __builtin_ia32_rdtsc();
#else
    return 0;
#endif
  }

  /// This reading waits for all earlier loads, such as that of a completion.
  static std::uint64_t read_after() {
#ifdef __x86_64__
    __builtin_ia32_lfence();
#endif
    return read_before();
  }

  /// The kernel's clock was read around both readings, and gave `outer`. That stands if the counter
  /// has stepped out of it.
  Nanos span(std::uint64_t before, std::uint64_t after, Nanos outer) const {
    const double inner = static_cast<double>(after - before) * nanos_per_cycle_ + 0.5;
    return inner < static_cast<double>(outer) ? static_cast<Nanos>(inner) : outer;
  }

 private:
  double nanos_per_cycle_;
};

}  // namespace fabricmark
