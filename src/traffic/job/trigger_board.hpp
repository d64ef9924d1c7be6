#pragma once

#include <span>
#include <vector>

#include "traffic/job/transfer_schedule.hpp"

namespace fabricmark {

/// One rank's triggers. It counts the signals of those that are at home here, releases the rank's
/// transfers, and queues the notices for other ranks. Only the first worker runs it.
class TriggerBoard {
 public:
  struct Waiter {
    TriggerId trigger{};
    std::int32_t signals{};
    TransferSchedule* schedule{};
    TransferSlot slot{};
  };

  /// The notices for one peer. It has room for all that there can be.
  struct Outbox {
    std::vector<Notice> notices;
    std::size_t posted = 0;
  };

  TriggerBoard(const JobPart& part, Rank self);
  void set_waiters(std::vector<Waiter> waiters);

  /// Any worker calls this when a transfer has ended at this rank.
  void signal(TriggerId trigger, TransferId by, Nanos now) {
    signals_.put({{trigger, 0, by}, now});
  }
  /// Takes the workers' signals, and says whether there were any.
  bool take_signals() {
    bool any = false;
    for (const Signal* each = nullptr; (each = signals_.take()) != nullptr; any = true)
      take(each->notice, each->at);
    return any;
  }
  void take(const Notice& notice, Nanos now);

  /// The outboxes are in the order of the part's `notice_targets`.
  Outbox& outbox(std::size_t position) { return outboxes_[position]; }
  /// These outboxes have notices that are not posted. The caller removes those that it empties.
  std::vector<std::uint32_t>& pending() { return pending_; }

 private:
  struct Signal {
    Notice notice;
    Nanos at{};
  };

  std::size_t position_of(TriggerId trigger) const;
  std::size_t outbox_of(Rank peer) const;
  void send(Rank peer, const Notice& notice);
  void reach(const Notice& notice, Nanos now);

  const JobPart& part_;
  Rank self_;
  /// These are in the order of the part's `homes`.
  std::vector<std::int32_t> counts_;
  std::vector<Waiter> waiters_;
  Mailbox<Signal> signals_;
  std::vector<Outbox> outboxes_;
  std::vector<std::uint32_t> pending_;
};

}  // namespace fabricmark
