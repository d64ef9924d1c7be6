// The timed loop of a workload that is not plain: one that times, paces, mixes, counts or checks
// its operations. Like the plain loops, it allocates nothing, takes no lock and makes no virtual
// call.
#pragma once

#include "traffic/per_op/initiator.hpp"
#include "traffic/per_op/lockstep.hpp"
#include "traffic/per_op/responder.hpp"
#include "traffic/worker/loops.hpp"

namespace fabricmark {

template <class Clock, Channel C>
class Conversation {
 public:
  Conversation(C& channel, const Brief& brief, Duty& duty, Ledger& ledger)
      : channel_(channel),
        duty_(duty),
        ledger_(ledger),
        initiator_(channel, brief, duty, ledger),
        responder_(channel, brief, duty, ledger),
        stalls_(duty.lanes.size(), duty.flow_timeout),
        tracks_effort_(brief.protocol.tracks_effort()) {
    if (brief.protocol.lockstep) lockstep_.emplace(brief, duty, ledger);
  }

  void run() {
    await_start<Clock>(duty_);
    initiator_.tend(duty_.started_at);
    initiator_.review_all(duty_.started_at);
    for (Nanos next_chore = 0;;) {
      bool busy = channel_.gather();
      if (!busy && ending_) break;
      now_ = Clock::now();
      const bool chore_is_due = now_ >= next_chore;
      if (chore_is_due) [[unlikely]] {
        if (duty_.order == Order::abandon) return;
        next_chore = keep_time(duty_, next_chore, now_);
        if (ledger_.series) ledger_.series->advance(duty_.meter.interval());
      }
      if (busy) {
        channel_.deliver(*this);
        last_call_.note_arrival();
      }
      if (chore_is_due) [[unlikely]]
        do_chores();
      if (lockstep_) keep_step();
      busy = initiator_.issue(now_) || busy;
      end_turn(busy);
    }
    initiator_.tend(now_);
    initiator_.book_backlog();
    if (duty_.timeline.intervals.is_open_ended()) duty_.meter.close();
    if (ledger_.series) ledger_.series->advance(duty_.meter.interval());
  }

  // The channel's listener.
  void sent(Lane lane, std::uint32_t count) {
    if (!duty_.lanes.is_open(lane)) return;
    initiator_.sent(lane, count, now_);
    if (lockstep_) lockstep_->reach(lane, initiator_.retired(lane), now_);
  }

  void answered(Lane lane, std::int64_t sequence, bool probe) {
    if (!duty_.lanes.is_open(lane)) return;
    initiator_.answered(lane, sequence, probe, now_);
    if (lockstep_) lockstep_->reach(lane, initiator_.retired(lane), now_);
  }

  void arrived(Lane lane, std::int64_t sequence) {
    responder_.arrived(lane, sequence, now_);
    if (lockstep_) lockstep_->reach(lane, responder_.arrivals(lane), now_);
  }

 private:
  void end_turn(bool had_work) {
    if (had_work) return duty_.effort.note_work();
    channel_.idle(duty_.yields, std::min(initiator_.sources().earliest() - now_, second));
    if (tracks_effort_) duty_.effort.note_idle(now_, Clock::now());
  }

  void do_chores() {
    stalls_.look(initiator_, duty_, now_);
    initiator_.tend(now_);
    if (!stopped_ && duty_.meter.timeline_over()) {
      stopped_ = true;
      duty_.stopped_at = now_;
      if (lockstep_) lockstep_->stop(now_);
      initiator_.stop(now_);
    }
    if (lockstep_) lockstep_->tend(now_);
    if (!duty_.drained && initiator_.drained() && (!lockstep_ || lockstep_->is_over()))
      duty_.drained = true;
    ending_ = ending_ || (duty_.drained && last_call_.has_come(duty_, now_));
  }

  void keep_step() {
    responder_.release_up_to(lockstep_->received());
    if (lockstep_->is_complete() && lockstep_->begin_next(now_)) {
      initiator_.sources().allow_one_more();
      initiator_.review_all(now_);
    } else if (lockstep_->is_over() && !std::exchange(left_lockstep_, true)) {
      initiator_.sources().allow_no_more();
      initiator_.review_all(now_);
    }
  }

  C& channel_;
  Duty& duty_;
  Ledger& ledger_;
  Initiator<Clock, C> initiator_;
  Responder<C> responder_;
  std::optional<Lockstep> lockstep_;
  StallWatch stalls_;
  bool tracks_effort_;
  LastCall last_call_;
  Nanos now_ = 0;
  bool stopped_ = false;
  bool left_lockstep_ = false;
  bool ending_ = false;
};

/// One worker's whole window.
template <class Clock = MonotonicClock, Channel C>
void converse(C& channel, const Brief& brief, Duty& duty, Ledger& ledger) {
  Conversation<Clock, C>(channel, brief, duty, ledger).run();
}

}  // namespace fabricmark
