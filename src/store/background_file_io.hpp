#pragma once

#include <atomic>
#include <exception>
#include <functional>
#include <string>

#include "base/clock.hpp"

namespace fabricmark {

/// Runs work on a file in another thread, so that the caller's goes on answering other ranks. A
/// shared file system can stall in any call, and would otherwise be taken for a lost host.
class BackgroundFileIo {
 public:
  /// `path` only names the file in messages.
  BackgroundFileIo(std::string path, std::function<void()> keep_alive);

  /// Returns when `work` has, and throws what it throws. Work cannot be cancelled, so the process
  /// ends with an error if it makes no progress for ten minutes.
  void run(const std::function<void()>& work);

  /// Long work must call this now and then.
  void note_progress() { last_progress_ = monotonic_now(); }

  /// Throws what `keep_alive` has thrown, which had to wait until the file was in order.
  void pass_on_interruption();

  /// Many short pieces of work need this between them.
  void keep_alive();

 private:
  std::string path_;
  std::function<void()> keep_alive_;
  std::exception_ptr interruption_;
  std::atomic<Nanos> last_progress_{};
};

}  // namespace fabricmark
