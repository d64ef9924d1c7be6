#include "patterns/shapes.hpp"

namespace fabricmark {
namespace {

std::unique_ptr<Pattern> lay_out_ring(const Stage& stage) {
  return ring_of(stage.table, stage.hosts);
}

}  // namespace

extern const PatternKind ring{.name = "ring",
                              .summary = "each host sends to the next",
                              .default_rails = Rails::same,
                              .has_root = false,
                              .has_senders = false,
                              .lay_out = lay_out_ring};

}  // namespace fabricmark
