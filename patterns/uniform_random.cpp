#include "patterns/shapes.hpp"

namespace fabricmark {

namespace {

std::unique_ptr<Pattern> lay_out_uniform_random(const PatternInput& input) {
  return std::make_unique<Everyone>(input.table.size());
}

}  // namespace

extern const PatternKind uniform_random{
    .name = "uniform_random",
    .summary = "each operation goes to a random endpoint of another host",
    .default_rails = Rails::all,
    .lay_out = lay_out_uniform_random,
    .scatters = true};

}  // namespace fabricmark
