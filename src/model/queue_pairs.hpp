#pragma once

#include <algorithm>
#include <cstdint>

#include "base/units.hpp"

namespace fabricmark {

/// From this size on, the link should set the rate and not the CPU.
inline constexpr std::int64_t large_message = 64 * kibibyte;

inline constexpr std::int64_t most_default_qps = 8;

/// The queue pairs with which vendors' own checks fill a link: one for each 100 Gb/s.
inline std::int64_t qps_to_fill(double link_gbps) {
  return std::clamp(static_cast<std::int64_t>(link_gbps / 100), std::int64_t{1}, most_default_qps);
}

}  // namespace fabricmark
