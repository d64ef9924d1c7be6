#include "patterns/shapes.hpp"

namespace fabricmark {

namespace {

std::unique_ptr<Pattern> lay_out_random_ring(const PatternInput& input) {
  auto hosts = input.hosts;
  input.random().shuffle(hosts);
  return ring_of(input.table, hosts);
}

}  // namespace

/// Each host sends to the next in a shuffled order.
extern const PatternKind random_ring{
    .name = "random_ring", .lay_out = lay_out_random_ring, .count_rounds = rounds_as_set};

}  // namespace fabricmark
