#pragma once

#include <algorithm>
#include <vector>

#include "traffic/job/chunk_channel.hpp"
#include "traffic/job/mailbox.hpp"
#include "traffic/timeline.hpp"

namespace fabricmark {

/// A transfer's position among those of its worker.
using TransferSlot = std::uint32_t;
inline constexpr TransferSlot no_slot = UINT32_MAX;
inline constexpr Nanos not_yet = INT64_MAX;

/// One outgoing transfer while the job runs. Its times are on this rank's clock.
struct LiveTransfer {
  std::int64_t unposted{};
  std::int64_t unarrived{};
  /// This is its `start` until it has been scheduled.
  Nanos due{};
  Nanos posted = not_yet;
  Nanos ended = not_yet;
  /// It is the transfer's id if the receiver must hear of it.
  TransferId announces = no_transfer;
  TriggerId on_sent = no_trigger;
  TransferId id{};
  TransferId released_by = no_transfer;
  /// The next transfer that takes a turn on its flow.
  TransferSlot next = no_slot;
  /// The position of its flow among the worker's. It shares a word with `has_started`, so that a
  /// transfer fills one cache line.
  std::uint32_t flow : 31 = 0;
  std::uint32_t has_started : 1 = 0;
};

/// A trigger has let a transfer go.
struct Release {
  TransferSlot slot{};
  TransferId by{};
  Nanos at{};
};

/// Holds one worker's transfers, and hands each over when it is due.
class TransferSchedule {
 public:
  /// The first `timed` transfers wait only for the clock, and are sorted by their starts.
  void load(std::vector<LiveTransfer> transfers, std::size_t timed) {
    transfers_ = std::move(transfers);
    timed_ = timed;
    releases_.make_room(transfers_.size() - timed);
    delayed_.reserve(transfers_.size() - timed);
  }

  LiveTransfer& operator[](TransferSlot slot) { return transfers_[slot]; }
  const std::vector<LiveTransfer>& transfers() const { return transfers_; }
  /// Any thread may call it.
  void release(const Release& release) { releases_.put(release); }

  void begin(const Timeline& timeline) {
    timeline_ = &timeline;
    next_timed_at_ = due_time_of(next_timed_);
  }

  /// Returns when the clock next makes a transfer due.
  Nanos earliest() const {
    return std::min(next_timed_at_, delayed_.empty() ? not_yet : delayed_.front().first);
  }

  /// Returns the next transfer that is due, or `no_slot`.
  TransferSlot take_due(Nanos now) {
    if (next_timed_at_ <= now) {
      transfers_[next_timed_].due = next_timed_at_;
      next_timed_at_ = due_time_of(++next_timed_);
      return next_timed_ - 1;
    }
    while (const Release* release = releases_.take()) {
      LiveTransfer& its = transfers_[release->slot];
      its.released_by = release->by;
      its.due += release->at;
      if (its.due <= now) return release->slot;
      delayed_.emplace_back(its.due, release->slot);
      std::ranges::push_heap(delayed_, std::greater<>());
    }
    if (delayed_.empty() || delayed_.front().first > now) return no_slot;
    std::ranges::pop_heap(delayed_, std::greater<>());
    const TransferSlot slot = delayed_.back().second;
    delayed_.pop_back();
    return slot;
  }

 private:
  Nanos due_time_of(TransferSlot slot) const {
    return slot < timed_ ? timeline_->to_local(transfers_[slot].due) : not_yet;
  }

  std::vector<LiveTransfer> transfers_;
  std::size_t timed_ = 0;
  const Timeline* timeline_ = nullptr;
  TransferSlot next_timed_ = 0;
  Nanos next_timed_at_ = not_yet;
  Mailbox<Release> releases_;
  /// This heap has the released transfers whose gaps are not over.
  std::vector<std::pair<Nanos, TransferSlot>> delayed_;
};

}  // namespace fabricmark
