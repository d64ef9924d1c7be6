#include "patterns/shapes.hpp"

namespace fabricmark {

/// Each operation goes to a random endpoint of another host.
extern const PatternKind uniform_random{.name = "uniform_random",
                                        .default_rails = Rails::all,
                                        .lay_out = lay_out_full_mesh,
                                        .scatters = true};

}  // namespace fabricmark
