#pragma once

#include <string_view>

#include "model/evidence.hpp"

namespace fabricmark {

/// A name that is not known counts as other_error if it sounds like one.
Meaning meaning_of(CounterSource source, std::string_view name);

/// One of a driver's thousands of ethtool counters for single queues, whose sums it also gives.
bool counts_one_queue(std::string_view name);

}  // namespace fabricmark
