#pragma once

// The key columns that many tables share, which say where a row belongs.

#include <array>
#include <cstdint>
#include <string_view>

#include "base/columns.hpp"

namespace fabricmark {

enum class Direction : std::int8_t { tx, rx, both };
constexpr auto names_of(Direction) { return std::to_array<std::string_view>({"tx", "rx", "both"}); }

enum class Phase : std::int8_t { warmup, window, cooldown };
constexpr auto names_of(Phase) {
  return std::to_array<std::string_view>({"warmup", "window", "cooldown"});
}

template <class R>
constexpr auto case_column() {
  return column("case", &R::case_id, "", "row of `cases`");
}
template <class R>
constexpr auto window_column() {
  return column("window", &R::window, "", "row of `windows`");
}
template <class R>
constexpr auto workload_column() {
  return column("workload", &R::workload, "", "position of the workload in its case");
}

}  // namespace fabricmark
