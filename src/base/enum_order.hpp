#pragma once

#include <algorithm>
#include <array>

namespace fabricmark {

/// Returns the position of `value` in an order that the caller states. The numbers of an enum are
/// stored in files and so mean nothing; a new value does not compile until each order has it.
template <class Enum, std::size_t count>
constexpr auto place_in(const std::array<Enum, count>& order, Enum value) {
  static_assert(count == names_of(Enum{}).size(), "the order must list every value");
  return std::find(order.begin(), order.end(), value) - order.begin();
}

}  // namespace fabricmark
