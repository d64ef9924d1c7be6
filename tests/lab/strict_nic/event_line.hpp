#pragma once

#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <cerrno>
#include <deque>
#include <mutex>

namespace strict {

/// Events that wait behind a descriptor, which is readable for as long as there are any.
template <class Event>
class EventLine {
 public:
  ~EventLine() { close(descriptor_); }
  int descriptor() const { return descriptor_; }

  void add(const Event& event) {
    const std::lock_guard guard(mutex_);
    events_.push_back(event);
    eventfd_write(descriptor_, 1);
  }

  /// Blocks unless the program made the descriptor non-blocking. Sets errno when it fails.
  bool take(Event& event) {
    pollfd readable{descriptor_, POLLIN, 0};
    while (!try_to_take(event)) {
      errno = EAGAIN;
      if ((fcntl(descriptor_, F_GETFL) & O_NONBLOCK) != 0 || poll(&readable, 1, -1) < 0)
        return false;
    }
    return true;
  }

  template <class Predicate>
  void discard(Predicate is_obsolete) {
    const std::lock_guard guard(mutex_);
    if (std::erase_if(events_, is_obsolete) > 0) silence_if_empty();
  }

 private:
  bool try_to_take(Event& event) {
    const std::lock_guard guard(mutex_);
    if (events_.empty()) return false;
    event = events_.front();
    events_.pop_front();
    silence_if_empty();
    return true;
  }

  void silence_if_empty() {
    eventfd_t count = 0;
    if (events_.empty()) eventfd_read(descriptor_, &count);
  }

  int descriptor_ = eventfd(0, EFD_CLOEXEC);
  std::mutex mutex_;
  std::deque<Event> events_;
};

}  // namespace strict
