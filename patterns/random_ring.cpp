#include "patterns/shapes.hpp"

namespace fabricmark {

namespace {

std::unique_ptr<Pattern> lay_out_random_ring(const Stage& stage) {
  auto hosts = stage.hosts;
  stage.random().shuffle(hosts);
  return ring_of(stage.table, hosts);
}

}  // namespace

extern const PatternKind random_ring{.name = "random_ring",
                                     .summary = "each host sends to the next in a shuffled order",
                                     .default_rails = Rails::same,
                                     .has_root = false,
                                     .has_senders = false,
                                     .lay_out = lay_out_random_ring,
                                     .count_rounds = rounds_as_set};

}  // namespace fabricmark
