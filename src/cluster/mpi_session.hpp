#pragma once

#include <string>

#include "base/error.hpp"
#include "cluster/launcher.hpp"

namespace fabricmark {

/// MPI, from start to finish, with a deadline on both.
class MpiSession {
 public:
  explicit MpiSession(const Launch& launch);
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
