#pragma once

// What the launcher's environment tells before MPI starts.

#include <optional>

namespace fabricmark {

struct LauncherEnvironment {
  bool by_launcher = false;
  int rank = 0;
  std::optional<int> size;
  bool spans_hosts = false;
};

LauncherEnvironment read_launch();

/// Whether standard error is a terminal; under a head, whether the head's is.
bool errors_reach_terminal();

}  // namespace fabricmark
