#include "patterns/shapes.hpp"

namespace fabricmark {
namespace {

std::unique_ptr<Pattern> lay_out_ring(const PatternInput& input) {
  return ring_of(input.table, input.hosts);
}

}  // namespace

/// Each host sends to the next.
extern const PatternKind ring{.name = "ring", .lay_out = lay_out_ring};

}  // namespace fabricmark
