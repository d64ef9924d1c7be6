// Preloaded, it makes local files behave as those of a shared file system can.
//   STORAGE_LOCK_ERRNO=N   every flock fails with this error, as without a lock daemon
//   STORAGE_STALL=SECONDS  the first fsync of each process takes so long
//   STORAGE_DELAY_MS=N     every fsync takes so long

#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdlib>

extern "C" int flock(int descriptor, int operation) noexcept {
  const char* error = std::getenv("STORAGE_LOCK_ERRNO");
  if (error == nullptr) return static_cast<int>(syscall(SYS_flock, descriptor, operation));
  errno = std::atoi(error);
  return -1;
}

extern "C" int fsync(int descriptor) {
  static std::atomic<bool> stalled = false;
  const char* seconds = std::getenv("STORAGE_STALL");
  if (seconds != nullptr && !stalled.exchange(true)) sleep(std::atoi(seconds));
  if (const char* delay = std::getenv("STORAGE_DELAY_MS")) usleep(std::atoi(delay) * 1000);
  return static_cast<int>(syscall(SYS_fsync, descriptor));
}
