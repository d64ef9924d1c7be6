#pragma once

#include <cstdint>
#include <optional>
#include <type_traits>

namespace fabricmark {

/// A count over many endpoints. A month at 800 Gb/s fills 64 bits with the bytes of 35 of them.
__extension__ using WideCount = __int128;

constexpr std::int64_t divide_up(std::int64_t amount, std::int64_t unit) {
  return (amount + unit - 1) / unit;
}

constexpr std::int64_t round_up(std::int64_t amount, std::int64_t unit) {
  return divide_up(amount, unit) * unit;
}

/// Adds `more` to `sum`. A missing sum counts as zero unless `more` is missing too.
template <class T>
void add_to(std::optional<T>& sum, std::type_identity_t<std::optional<T>> more) {
  if (more) sum = sum.value_or(0) + *more;
}

/// The mean of the values that are not null.
struct Mean {
  double sum = 0;
  std::int64_t count = 0;

  void add(std::optional<double> value) {
    sum += value.value_or(0);
    count += value ? 1 : 0;
  }
  std::optional<double> value() const {
    return count > 0 ? std::optional(sum / static_cast<double>(count)) : std::nullopt;
  }
};

}  // namespace fabricmark
