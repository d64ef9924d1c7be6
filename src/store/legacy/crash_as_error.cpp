#include "store/legacy/crash_as_error.hpp"

#include <pthread.h>
#include <unistd.h>

#include <atomic>

namespace fabricmark {
namespace {

std::atomic<const CrashAsError*> living = nullptr;

}  // namespace

CrashAsError::CrashAsError(const Error& error)
    : line_(error_line(error.what())), status_(error.status()), thread_(pthread_self()) {
  living = this;
  struct sigaction action {};
  action.sa_handler = on_crash;
  for (std::size_t index = 0; index < crash_signals.size(); ++index) {
    sigaction(crash_signals[index], &action, &earlier_actions_[index]);
  }
}

CrashAsError::~CrashAsError() {
  restore_actions();
  living = nullptr;
}

void CrashAsError::restore_actions() const {
  for (std::size_t index = 0; index < crash_signals.size(); ++index) {
    sigaction(crash_signals[index], &earlier_actions_[index], nullptr);
  }
}

void CrashAsError::on_crash(int number) {
  const CrashAsError* guard = living;
  if (guard != nullptr && pthread_equal(guard->thread_, pthread_self()) != 0) {
    // The heap may be broken, so nothing is allocated, flushed or destroyed.
    [[maybe_unused]] const auto written =
        write(STDERR_FILENO, guard->line_.data(), guard->line_.size());
    _exit(static_cast<int>(guard->status_));
  }
  // Another thread's crash has another cause, and stays a crash.
  if (guard != nullptr) guard->restore_actions();
  std::raise(number);
}

}  // namespace fabricmark
