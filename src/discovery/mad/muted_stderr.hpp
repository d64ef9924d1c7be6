#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <cstdio>

#include "base/owned.hpp"

namespace fabricmark {

/// Discards standard error while it lives. The libraries print each failure there, and have no
/// setting against that.
class MutedStderr {
 public:
  MutedStderr() { dup2(null_.get(), STDERR_FILENO); }
  MutedStderr(const MutedStderr&) = delete;
  MutedStderr& operator=(const MutedStderr&) = delete;
  ~MutedStderr() { dup2(real_.get(), STDERR_FILENO); }

  /// Lets `call` print. The stream's lock holds other threads back meanwhile.
  void unmuted(const auto& call) const {
    flockfile(stderr);
    dup2(real_.get(), STDERR_FILENO);
    const ScopeExit mute([this] {
      dup2(null_.get(), STDERR_FILENO);
      funlockfile(stderr);
    });
    call();
  }

 private:
  Descriptor real_{fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0)};
  Descriptor null_{real_ ? open("/dev/null", O_WRONLY | O_CLOEXEC) : -1};
};

}  // namespace fabricmark
