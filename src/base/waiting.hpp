#pragma once

#include <poll.h>
#include "base/clock.hpp"

namespace fabricmark {

/// Whether the descriptor can be read, now or within `patience`.
inline bool await_readable(int descriptor, Nanos patience) {
  pollfd readable{descriptor, POLLIN, 0};
  const timespec limit{patience / second, patience % second};
  return ppoll(&readable, 1, &limit, nullptr) > 0;
}

}  // namespace fabricmark
