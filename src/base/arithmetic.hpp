#pragma once

#include <cstdint>

namespace fabricmark {

constexpr std::int64_t divide_up(std::int64_t amount, std::int64_t unit) {
  return (amount + unit - 1) / unit;
}

constexpr std::int64_t round_up(std::int64_t amount, std::int64_t unit) {
  return divide_up(amount, unit) * unit;
}

}  // namespace fabricmark
