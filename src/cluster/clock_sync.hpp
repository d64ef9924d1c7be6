#pragma once

#include "cluster/clock_model.hpp"
#include "cluster/messenger.hpp"

namespace fabricmark {

/// This rank's clock against rank 0's. Each parent reads its children's clocks, so it takes a
/// number of rounds that grows with the logarithm of the ranks. Every rank must call it.
ClockReading compare_clocks(Messenger& messenger);

/// The most that a rank is allowed for starting its workers.
constexpr Nanos longest_lead = 25 * millisecond;

/// A barrier, which returns an instant on rank 0's clock that every rank can still be ready for.
/// `preparation` is how long the ranks took to make and connect their engines. Starting them is far
/// less work for each lane, so it is allowed a third of that.
Nanos agree_on_instant(Messenger& messenger, Nanos preparation);

}  // namespace fabricmark
