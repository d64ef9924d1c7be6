#include <algorithm>

#include "patterns/shapes.hpp"

namespace fabricmark {
namespace {

std::unique_ptr<Pattern> lay_out_bisection(const PatternInput& input) {
  std::span<const int> left = input.from_hosts;
  std::span<const int> right = input.to_hosts;
  // Where `from` and `to` share no host, they are the halves.
  if (left.size() + right.size() != input.hosts.size()) {
    const auto half = input.hosts.size() / 2;
    left = std::span(input.hosts).first(half);
    right = std::span(input.hosts).subspan(half, half);
  }
  auto pairs = std::make_unique<HostPairs>(input.table);
  for (std::size_t i = 0; i < std::min(left.size(), right.size()); ++i)
    pairs->add(left[i], right[i]);
  return pairs;
}

}  // namespace

/// Each host of the first half sends to its partner in the second.
extern const PatternKind bisection{.name = "bisection", .lay_out = lay_out_bisection};

}  // namespace fabricmark
