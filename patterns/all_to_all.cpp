#include "patterns/shapes.hpp"

namespace fabricmark {
namespace {

std::unique_ptr<Pattern> lay_out_all_to_all(const PatternInput& input) {
  return std::make_unique<Everyone>(input.table.size());
}

}  // namespace

extern const PatternKind all_to_all{
    .name = "all_to_all",
    .summary = "each endpoint sends to each endpoint of another host",
    .default_rails = Rails::all,
    .lay_out = lay_out_all_to_all};

}  // namespace fabricmark
