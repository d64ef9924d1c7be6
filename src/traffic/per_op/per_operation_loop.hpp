// The timed loop of a workload that is not plain: one that times, paces, mixes or checks
// its operations. Like the plain loops, it allocates nothing, takes no lock and makes no virtual
// call.
#pragma once

#include "traffic/per_op/initiator.hpp"
#include "traffic/per_op/iteration_tracker.hpp"
#include "traffic/per_op/responder.hpp"
#include "traffic/worker/loops.hpp"

namespace fabricmark {

template <class Clock, Channel C>
class PerOperationLoop {
 public:
  PerOperationLoop(C& channel, const WorkerPlan& worker_plan, WorkerContext& context,
                   WorkerStats& stats)
      : channel_(channel),
        context_(context),
        stats_(stats),
        initiator_(channel, worker_plan, context, stats),
        responder_(channel, worker_plan, context, stats),
        stalls_(context.lanes.size(), context.flow_timeout),
        polls_per_turn_(worker_plan.polls_per_turn),
        tracks_busy_time_(worker_plan.protocol.tracks_busy_time()) {
    if (worker_plan.protocol.lockstep) lockstep_.emplace(worker_plan, context, stats);
  }

  void run() {
    await_start<Clock>(context_);
    initiator_.poll(context_.started_at);
    initiator_.review_all(context_.started_at);
    for (Nanos next_housekeeping = 0;;) {
      bool busy = gather();
      if (!busy && ending_) break;
      now_ = Clock::now();
      const bool housekeeping_is_due = now_ >= next_housekeeping;
      if (housekeeping_is_due) [[unlikely]] {
        if (context_.command == WorkerCommand::abandon) return;
        next_housekeeping = keep_time(context_, next_housekeeping, now_);
        if (stats_.series) stats_.series->advance(context_.meter.interval());
      }
      if (busy) {
        channel_.deliver(*this);
        drain_timer_.note_arrival();
      }
      if (housekeeping_is_due) [[unlikely]]
        do_housekeeping();
      if (lockstep_) keep_step();
      busy = initiator_.issue(now_) || busy;
      end_turn(busy);
    }
    initiator_.poll(now_);
    initiator_.count_backlog();
    if (context_.timeline.intervals.is_open_ended()) context_.meter.close();
    if (stats_.series) stats_.series->advance(context_.meter.interval());
  }

  // These make it a ChannelListener.
  void sent(Lane lane, std::uint32_t count) {
    if (!context_.lanes.is_open(lane)) return;
    initiator_.sent(lane, count, now_);
    if (lockstep_) lockstep_->reach(lane, initiator_.retired(lane), now_);
  }

  void answered(Lane lane, std::int64_t sequence, bool probe) {
    if (!context_.lanes.is_open(lane)) return;
    initiator_.answered(lane, sequence, probe, now_);
    if (lockstep_) lockstep_->reach(lane, initiator_.retired(lane), now_);
  }

  void arrived(Lane lane, std::int64_t sequence) {
    responder_.arrived(lane, sequence, now_);
    if (lockstep_) lockstep_->reach(lane, responder_.arrivals(lane), now_);
  }

 private:
  bool gather() {
    for (int polls = initiator_.schedule().is_empty() ? polls_per_turn_ : 1; polls > 0; --polls) {
      if (!channel_.gather()) continue;
      initiator_.note_gathered();
      return true;
    }
    return false;
  }

  void end_turn(bool had_work) {
    if (had_work) return context_.busy_time.note_work();
    channel_.idle(context_.yields, std::min(initiator_.schedule().earliest() - now_, second));
    if (tracks_busy_time_) context_.busy_time.note_idle(now_, Clock::now());
  }

  void do_housekeeping() {
    stalls_.look(initiator_, context_, now_);
    initiator_.poll(now_);
    if (!stopped_ && context_.meter.timeline_over()) {
      stopped_ = true;
      context_.stopped_at = now_;
      if (lockstep_) lockstep_->stop(now_);
      initiator_.stop(now_);
    }
    if (lockstep_) lockstep_->poll(now_);
    if (!context_.drained && initiator_.drained() && (!lockstep_ || lockstep_->is_over()))
      context_.drained = true;
    ending_ = ending_ || (context_.drained && drain_timer_.has_expired(context_, now_));
  }

  void keep_step() {
    responder_.release_up_to(lockstep_->received());
    if (lockstep_->is_complete() && lockstep_->begin_next(now_)) {
      initiator_.schedule().allow_one_more();
      initiator_.review_all(now_);
    } else if (lockstep_->is_over() && !std::exchange(left_lockstep_, true)) {
      initiator_.schedule().allow_no_more();
      initiator_.review_all(now_);
    }
  }

  C& channel_;
  WorkerContext& context_;
  WorkerStats& stats_;
  Initiator<Clock, C> initiator_;
  Responder<C> responder_;
  std::optional<IterationTracker> lockstep_;
  StallWatch stalls_;
  int polls_per_turn_;
  bool tracks_busy_time_;
  DrainTimer drain_timer_;
  Nanos now_ = 0;
  bool stopped_ = false;
  bool left_lockstep_ = false;
  bool ending_ = false;
};

/// Runs one worker's whole window.
template <class Clock = MonotonicClock, Channel C>
void run_per_operation(C& channel, const WorkerPlan& worker_plan, WorkerContext& context,
                       WorkerStats& stats) {
  PerOperationLoop<Clock, C>(channel, worker_plan, context, stats).run();
}

}  // namespace fabricmark
