#include "patterns/shapes.hpp"

namespace fabricmark {
namespace {

std::unique_ptr<Pattern> lay_out_one_to_many(const PatternInput& input) {
  constexpr auto way = Star::Way::outward;
  const Rank root = choose_root(input, way);
  return std::make_unique<Star>(root, possible_leaves(input, root, way), way);
}

}  // namespace

/// The root sends to the endpoints of the other hosts.
extern const PatternKind one_to_many{.name = "one_to_many",
                                     .default_rails = Rails::all,
                                     .has_root = true,
                                     .lay_out = lay_out_one_to_many};

}  // namespace fabricmark
