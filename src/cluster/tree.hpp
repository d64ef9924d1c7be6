#pragma once

// A binomial tree over the ranks. A subtree is a run of consecutive ranks, so whatever is gathered
// child by child arrives in rank order.

#include <vector>

#include "model/endpoint.hpp"

namespace fabricmark {

constexpr Rank parent_of(Rank rank) { return rank & (rank - 1); }

/// A rank's children in rising order, which is also from the smallest subtree to the largest.
inline std::vector<Rank> children_of(Rank rank, Rank size) {
  std::vector<Rank> children;
  for (Rank step = 1; (rank & step) == 0 && step < size - rank; step *= 2) {
    children.push_back(rank + step);
  }
  return children;
}

}  // namespace fabricmark
