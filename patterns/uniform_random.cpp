#include "patterns/shapes.hpp"

namespace fabricmark {

namespace {

std::unique_ptr<Pattern> lay_out_uniform_random(const Stage& stage) {
  return std::make_unique<Everyone>(stage.table.size());
}

}  // namespace

extern const PatternKind uniform_random{
    .name = "uniform_random",
    .summary = "each operation goes to a random endpoint of another host",
    .default_rails = Rails::all,
    .has_root = false,
    .has_senders = false,
    .lay_out = lay_out_uniform_random,
    .scatters = true};

}  // namespace fabricmark
