#pragma once

#include <sys/epoll.h>

#include <algorithm>
#include <array>
#include <vector>

#include <sched.h>
#include <utility>
#include "base/error.hpp"
#include "base/owned.hpp"
#include "base/waiting.hpp"
#include "traffic/lanes.hpp"
#include "traffic/per_op/channel.hpp"

namespace fabricmark {

/// Gives a worker's sockets their turns in order. One that would block waits for the kernel's
/// word, and costs the others nothing meanwhile.
class ReadyLanes {
 public:
  explicit ReadyLanes(std::size_t lanes)
      : poller_(epoll_create1(EPOLL_CLOEXEC)), states_(lanes, State::resting), queue_(lanes) {
    if (!poller_)
      throw RunError("cannot create an epoll set: " + errno_text(errno) + "; raise ulimit -n");
  }

  void watch(Lane lane, int socket, std::uint32_t events) {
    epoll_event event{events | EPOLLET, {.u32 = lane}};
    if (epoll_ctl(poller_.get(), EPOLL_CTL_ADD, socket, &event) != 0) {
      throw RunError("cannot watch a socket: " + errno_text(errno));
    }
  }

  void enqueue(Lane lane) {
    if (states_[lane] == State::queued) return;
    if (states_[lane] == State::blocked) --blocked_;
    states_[lane] = State::queued;
    queue_[(head_ + queued_++) % queue_.size()] = lane;
  }

  void block(Lane lane) {
    if (states_[lane] == State::queued) return;
    states_[lane] = State::blocked;
    ++blocked_;
  }

  /// Hands up to `most` lanes to `turn`. They are few, so that the clock is read often.
  template <class Turn>
  void serve(std::size_t most, Turn&& turn) {
    // A channel that posts straight into one socket is never idle, and must still hear of the
    // others.
    constexpr int most_unwatched_turns = 4;
    if (blocked_ > 0 && (queued_ > 0 || ++unwatched_turns_ >= most_unwatched_turns)) wake(0);
    for (auto turns = std::min(most, queued_); turns > 0; --turns) {
      const Lane lane = queue_[head_];
      head_ = (head_ + 1) % queue_.size();
      --queued_;
      states_[lane] = State::resting;
      served_ = true;
      turn(lane);
    }
  }

  /// Sleeps rather than spins, since the kernel needs the core to move the data. But waking a
  /// thread costs its peer or the interrupt several microseconds, so one with its own core lingers
  /// first.
  void wait(bool yields, Nanos patience = millisecond) {
    if (queued_ > 0) return;
    constexpr Nanos linger = 100 * microsecond;
    if (!yields && patience > 0) {
      const Nanos now = monotonic_now();
      if (std::exchange(served_, false)) idle_since_ = now;
      if (now - idle_since_ < linger) patience = 0;
    }
    if (patience > 0 && patience < millisecond) await_readable(poller_.get(), patience);
    wake(patience >= millisecond ? 1 : 0);
  }

  /// A channel waits here. Waking from sleep would be part of every sample, so a worker that times
  /// and has a core spins.
  void idle(const Protocol& protocol, bool yields, Nanos patience) {
    spins_ = !yields && (protocol.timed || protocol.lockstep || protocol.job);
    const Nanos sleep = spins_ ? 0 : safe_sleep(patience);
    wait(yields, sleep);
    if (yields && sleep == 0) sched_yield();
  }

  /// Ends a turn that found nothing. A lone socket is quicker to try again than to ask about.
  void rest(Lane lane) { spins_&& states_.size() == 1 ? enqueue(lane) : block(lane); }

 private:
  enum class State : std::int8_t { resting, queued, blocked };

  void wake(int timeout_ms) {
    unwatched_turns_ = 0;
    const int count =
        epoll_wait(poller_.get(), events_.data(), static_cast<int>(events_.size()), timeout_ms);
    for (int i = 0; i < count; ++i) {
      if (const Lane lane = events_[i].data.u32; states_[lane] == State::blocked) enqueue(lane);
    }
  }

  Descriptor poller_;
  std::vector<State> states_;
  std::vector<Lane> queue_;
  std::size_t head_ = 0;
  std::size_t queued_ = 0;
  std::size_t blocked_ = 0;
  bool spins_ = false;
  bool served_ = false;
  int unwatched_turns_ = 0;
  Nanos idle_since_ = 0;
  std::array<epoll_event, 64> events_{};
};

}  // namespace fabricmark
