#pragma once

#include <vector>

#include "model/paths.hpp"

namespace fabricmark {

/// One direction of one NIC: its transmitting or its receiving side.
struct NicSide {
  Rank rank{};
  Direction direction{};

  std::size_t index() const {
    return 2 * static_cast<std::size_t>(rank) + (direction == Direction::tx ? 0 : 1);
  }
  NicSide facing(Rank partner) const {
    return {partner, direction == Direction::tx ? Direction::rx : Direction::tx};
  }
  KeyedPath path_with(Rank partner, PathKey key = {}) const {
    return direction == Direction::tx ? KeyedPath{rank, partner, key}
                                      : KeyedPath{partner, rank, key};
  }
};

inline std::array<NicSide, 2> sides_of(const KeyedPath& path) {
  return {{{path.from, Direction::tx}, {path.to, Direction::rx}}};
}

/// Returns both sides of each of so many endpoints, in the order of NicSide::index.
inline std::vector<NicSide> all_sides(std::ptrdiff_t endpoints) {
  std::vector<NicSide> sides;
  for (Rank rank = 0; rank < endpoints; ++rank)
    sides.insert(sides.end(), {{rank, Direction::tx}, {rank, Direction::rx}});
  return sides;
}

}  // namespace fabricmark
