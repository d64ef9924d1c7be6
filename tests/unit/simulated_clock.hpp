#pragma once

#include "base/clock.hpp"

namespace fabricmark {

/// Reading it takes 30 ns, as reading a real one does.
struct SimulatedClock {
  static inline Nanos time = 0;
  static Nanos now() { return time += 30; }
  static void sleep(Nanos span) { time += span; }
};

}  // namespace fabricmark
