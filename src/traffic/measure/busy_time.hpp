#pragma once

#include <algorithm>
#include <optional>
#include "traffic/timeline.hpp"

namespace fabricmark {

/// How much of the window a worker ran, and how much of it it had nothing to do. A worker that
/// polls always runs, so only the second tells whether it was the limit.
class BusyTime {
 public:
  /// A turn of the loop had work.
  void note_work() { idle_until_ = 0; }

  /// A turn read the clock at `now`, had no work, and waited until `until`. The poll between two
  /// such turns was idle too.
  void note_idle(Nanos now, Nanos until) {
    idle_ += until - (idle_until_ != 0 ? idle_until_ : now);
    idle_until_ = until;
  }

  /// The loop calls it with its housekeeping.
  void advance(const Timeline& timeline, Nanos now) {
    if (closed_ || now < (opened_ ? timeline.closes() : timeline.opens)) return;
    (opened_ ? closed_ : opened_) = Reading{now, read_clock(CLOCK_THREAD_CPUTIME_ID), idle_};
  }

  std::optional<double> cpu_share() const { return share(&Reading::cpu); }
  std::optional<double> busy_share() const {
    const auto idle = share(&Reading::idle);
    return idle ? std::optional(std::max(0.0, 1 - *idle)) : std::nullopt;
  }

 private:
  struct Reading {
    Nanos at;
    Nanos cpu;
    Nanos idle;
  };

  std::optional<double> share(Nanos Reading::*part) const {
    if (!closed_ || closed_->at == opened_->at) return std::nullopt;
    return to_seconds((*closed_).*part - (*opened_).*part) / to_seconds(closed_->at - opened_->at);
  }

  Nanos idle_ = 0;
  Nanos idle_until_ = 0;
  std::optional<Reading> opened_;
  std::optional<Reading> closed_;
};

}  // namespace fabricmark
