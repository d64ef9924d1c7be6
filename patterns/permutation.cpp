#include <algorithm>
#include <functional>
#include "patterns/shapes.hpp"

namespace fabricmark {

namespace {

std::unique_ptr<Pattern> lay_out_permutation(const PatternInput& input) {
  auto from = input.from_hosts;
  auto to = input.to_hosts;
  const auto count = std::min(std::ssize(from), std::ssize(to));
  // Drawing until no host is its own target keeps all such draws equally likely.
  Random random = input.random();
  do {
    random.shuffle(from);
    random.shuffle(to);
  } while (input.hosts.size() > 1 &&
           !std::equal(from.begin(), from.begin() + count, to.begin(), std::not_equal_to()));

  auto drawn = std::make_unique<HostPairs>(input.table);
  for (std::ptrdiff_t i = 0; i < count; ++i) drawn->add(from[i], to[i]);
  return drawn;
}

}  // namespace

/// Each host sends to a random other host, and no two to the same.
extern const PatternKind permutation{
    .name = "permutation", .lay_out = lay_out_permutation, .count_rounds = rounds_as_set};

}  // namespace fabricmark
