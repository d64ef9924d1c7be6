#pragma once

#include <string_view>

#include "model/evidence.hpp"

namespace fabricmark {

/// What a counter counts. An unknown name is taken for other_error if it sounds like an error.
Meaning meaning_of(CounterSource source, std::string_view name);

/// Whether it is one of a driver's thousands of ethtool counters for single queues, whose sums the
/// driver also gives.
bool counts_one_queue(std::string_view name);

}  // namespace fabricmark
