#pragma once

#include <algorithm>
#include <optional>
#include <string_view>
#include <tuple>
#include <type_traits>

#include "base/text.hpp"

namespace fabricmark {

/// A record lists its members once, in `columns()`. Messages between ranks, the HDF5 file, JSON
/// and CSV all follow that list.
template <class Record, class Member>
struct Column {
  using Type = Member;
  const char* name;
  Member Record::*member;
  const char* unit;
  const char* help;
  /// The format version that added it. Older files read as the member's default.
  int first_format = 1;

  constexpr Column since(int format) const { return {name, member, unit, help, format}; }
};

template <class Record, class Member>
constexpr Column<Record, Member> column(const char* name, Member Record::*member, const char* unit,
                                        const char* help) {
  return {name, member, unit, help};
}

template <class T>
concept Tabular = requires {
  T::columns();
};

template <Tabular Record, class Visit>
void for_each_column(Visit&& visit) {
  std::apply([&](const auto&... each) { (visit(each), ...); }, Record::columns());
}

template <class T>
inline constexpr bool is_optional = false;
template <class T>
inline constexpr bool is_optional<std::optional<T>> = true;

// An enum's names come from a `names_of(Enum)` beside it, in the order of its values.

template <class Enum>
std::string_view name_of(Enum value) {
  return names_of(value).at(static_cast<std::size_t>(value));
}

template <class Enum>
Strings all_names() {
  const auto names = names_of(Enum{});
  return {names.begin(), names.end()};
}

template <class Enum>
Enum enum_named(std::string_view name) {
  const auto names = names_of(Enum{});
  return static_cast<Enum>(std::find(names.begin(), names.end(), name) - names.begin());
}

}  // namespace fabricmark
