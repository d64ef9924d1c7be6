#pragma once

#include <array>
#include <csignal>
#include <string>

#include "base/error.hpp"

namespace fabricmark {

/// Turns a crash of the thread that made it into `error` and its exit status. HDF5 trusts what has
/// no checksum, which before format 4 is all but the numbers. Only one may live at a time.
class CrashAsError {
 public:
  explicit CrashAsError(const Error& error);
  ~CrashAsError();
  CrashAsError(const CrashAsError&) = delete;
  CrashAsError& operator=(const CrashAsError&) = delete;

 private:
  static constexpr std::array crash_signals{SIGSEGV, SIGBUS, SIGFPE, SIGABRT};

  static void on_crash(int number);
  void restore_actions() const;

  std::string line_;
  ExitStatus status_;
  pthread_t thread_;
  std::array<struct sigaction, crash_signals.size()> earlier_actions_{};
};

}  // namespace fabricmark
