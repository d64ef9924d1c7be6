#include <algorithm>

#include "patterns/shapes.hpp"

namespace fabricmark {
namespace {

std::unique_ptr<Pattern> lay_out_bisection(const Stage& stage) {
  std::span<const int> left = stage.from_hosts;
  std::span<const int> right = stage.to_hosts;
  // Where `from` and `to` share no host, they are the halves.
  if (left.size() + right.size() != stage.hosts.size()) {
    const auto half = stage.hosts.size() / 2;
    left = std::span(stage.hosts).first(half);
    right = std::span(stage.hosts).subspan(half, half);
  }
  auto pairs = std::make_unique<HostPairs>(stage.table);
  for (std::size_t i = 0; i < std::min(left.size(), right.size()); ++i)
    pairs->add(left[i], right[i]);
  return pairs;
}

}  // namespace

extern const PatternKind bisection{
    .name = "bisection",
    .summary = "each host of the first half sends to its partner in the second",
    .default_rails = Rails::same,
    .has_root = false,
    .has_senders = false,
    .lay_out = lay_out_bisection};

}  // namespace fabricmark
