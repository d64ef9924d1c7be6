#pragma once

#include <string>

#include "base/clock.hpp"
#include "base/error.hpp"
#include "cluster/launcher_environment.hpp"

namespace fabricmark {

/// How long all ranks together have to start.
constexpr Nanos start_deadline(Nanos launch_timeout) { return 5 * launch_timeout; }

/// MPI, from start to finish, with a deadline on both.
class MpiSession {
 public:
  MpiSession(const LauncherEnvironment& launch, Nanos launch_timeout);
  MpiSession(const MpiSession&) = delete;
  MpiSession& operator=(const MpiSession&) = delete;

  /// The library, and the network that it was told to use.
  const std::string& description() const { return description_; }

  /// Every rank must call it. If MPI hangs here, the process exits with `status` all the same.
  static void finish(ExitStatus status);
  /// Ends every rank, without their help.
  [[noreturn]] static void abort(ExitStatus status);

 private:
  std::string description_;
};

}  // namespace fabricmark
