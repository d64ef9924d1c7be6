#include "patterns/shapes.hpp"

namespace fabricmark {

/// Each endpoint sends to each endpoint of another host.
extern const PatternKind all_to_all{
    .name = "all_to_all", .default_rails = Rails::all, .lay_out = lay_out_full_mesh};

}  // namespace fabricmark
