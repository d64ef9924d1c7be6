#pragma once

// This folder makes a job's transfers: it reads them from a file or generates them, checks that
// they can all run, and divides them among the ranks.

#include <cstdint>

#include "base/units.hpp"

namespace fabricmark {

/// Rank 0 holds the whole job, and the result file a row for each transfer of each window.
inline constexpr std::int64_t most_transfers = 10'000'000;
inline constexpr std::int64_t largest_traffic_file = 512 * mebibyte;
inline constexpr std::int64_t largest_transfer = 1024 * gibibyte;
inline constexpr Nanos latest_start = second * 3600 * 24;

}  // namespace fabricmark
