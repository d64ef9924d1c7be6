// The timed loop of a job. Like the others, it allocates nothing, takes no lock and makes no
// virtual call.
#pragma once

#include "traffic/job/round_trips.hpp"
#include "traffic/job/transfer_sender.hpp"

namespace fabricmark {

template <class Clock, ChunkChannel C>
class JobLoop {
 public:
  JobLoop(C& channel, JobState& job, std::size_t index, const WorkerPlan& plan,
          WorkerContext& context, WorkerStats& stats)
      : channel_(channel),
        job_(job),
        worker_(job.worker(index)),
        plan_(plan),
        context_(context),
        stats_(stats),
        sender_(channel, worker_, plan, context.lanes),
        triggers_(index == 0 ? &job.triggers() : nullptr),
        stalls_(context.lanes.size(), context.flow_timeout),
        moved_(context.lanes.size()),
        ends_at_(job.deadline ? context.timeline.to_local(*job.deadline) : not_yet) {}

  void run() {
    worker_.schedule.begin(context_.timeline);
    sender_.give_up_failed_flows();
    await_start<Clock>(context_);
    for (Nanos next_housekeeping = 0;;) {
      bool busy = channel_.gather();
      if (!busy && is_ending_) break;
      now_ = Clock::now();
      if (now_ >= ends_at_) [[unlikely]]
        give_up();
      const bool housekeeping_is_due = now_ >= next_housekeeping;
      if (housekeeping_is_due) [[unlikely]] {
        if (context_.command == WorkerCommand::abandon) return;
        next_housekeeping = keep_time(context_, next_housekeeping, now_);
      }
      if (busy) channel_.deliver(*this);
      if (!has_given_up()) busy = issue() || busy;
      if (housekeeping_is_due) [[unlikely]]
        do_housekeeping();
      end_turn(busy);
    }
    give_up();
    if (context_.timeline.intervals.is_open_ended()) context_.meter.close();
  }

  // These make it a ChunkListener.
  void sent(Lane lane, std::uint32_t count) {
    InFlight& in_flight = worker_.in_flight[lane];
    if (count > in_flight.count()) [[unlikely]]
      return context_.lanes.fail_in_call(lane, EPROTO);
    moved_[lane] = 1;
    ++events_;
    Counts counts;
    for (; count > 0; --count) {
      const InFlight::Entry chunk = in_flight.pop();
      if (chunk.slot == no_slot || has_given_up()) continue;
      counts += {chunk.size, 1};
      if (!sender_.retire(lane, chunk, now_)) continue;
      if (const LiveTransfer& its = worker_.schedule[chunk.slot]; its.on_sent != no_trigger)
        job_.triggers().signal(its.on_sent, its.id, now_);
    }
    if (counts.ops > 0) note_counts(lane, counts);
    unblocked(lane);
  }

  void unblocked(Lane lane) {
    if (!plan_.lanes[lane].for_notices) sender_.wake(lane);
  }

  void arrived(Lane lane, Chunk chunk) {
    if (plan_.protocol.target_counts && chunk.size > 0) note_counts(lane, {chunk.size, 1});
    if (chunk.announces != no_transfer) job_.note_arrival(chunk, now_);
  }

  void noticed(Lane /*lane*/, const Notice& notice) {
    ++events_;
    triggers_->take(notice, now_);
  }

  /// A lane that has nothing to do has not stalled.
  bool made_progress(Lane lane) {
    const bool moved = channel_.made_progress(lane);
    return std::exchange(moved_[lane], 0) != 0 || moved || !is_owed_something(lane);
  }

 private:
  /// So many are started before the first of them is posted.
  static constexpr int most_starts_per_turn = 64;

  bool has_given_up() const { return worker_.gave_up_at != not_yet; }

  /// A transfer that was due by now counts as started, though the loop had not come to it.
  void give_up() {
    if (has_given_up()) return;
    worker_.gave_up_at = std::min(now_, ends_at_);
    ends_at_ = not_yet;
    for (TransferSlot slot{}; (slot = worker_.schedule.take_due(worker_.gave_up_at)) != no_slot;)
      start(slot);
  }

  void start(TransferSlot slot) { ++stats_.lanes[sender_.start(slot)].due_ops; }

  void note_counts(Lane lane, const Counts& counts) {
    context_.meter.count({lane, counts}, now_);
    stats_.lanes[lane].finished = now_;
  }

  bool is_owed_something(Lane lane) const {
    const LanePlan& its = plan_.lanes[lane];
    return worker_.in_flight[lane].count() > 0 ||
           (its.initiator && !its.for_notices && !has_given_up() && sender_.waits_for(lane));
  }

  bool issue() {
    bool busy = triggers_ != nullptr && triggers_->take_signals();
    if (triggers_ != nullptr && !triggers_->pending().empty())
      std::erase_if(triggers_->pending(),
                    [&](std::uint32_t outbox) { return post_notices(outbox); });
    for (int started = 0; started < most_starts_per_turn; ++started) {
      const TransferSlot slot = worker_.schedule.take_due(now_);
      if (slot == no_slot) break;
      start(slot);
      ++events_;
      busy = true;
    }
    return sender_.post(now_) || busy;
  }

  /// Says whether none is left.
  bool post_notices(std::uint32_t position) {
    TriggerBoard::Outbox& outbox = triggers_->outbox(position);
    const Lane lane = worker_.notice_lanes[position];
    InFlight& in_flight = worker_.in_flight[lane];
    while (context_.lanes.is_open(lane) && outbox.posted < outbox.notices.size()) {
      auto left = std::min(plan_.batch, plan_.depth - in_flight.count());
      if (left == 0 || !channel_.accepts(lane)) return false;
      for (; left > 0 && outbox.posted < outbox.notices.size(); --left) {
        channel_.stage(lane, outbox.notices[outbox.posted++]);
        in_flight.push({});
      }
      channel_.flush(lane);
    }
    outbox.posted = outbox.notices.size();
    return true;
  }

  void end_turn(bool had_work) {
    if (had_work) return context_.busy_time.note_work();
    // Nothing would wake a worker for what another has left in its mailbox.
    const Nanos until = has_given_up() ? not_yet : std::min(worker_.schedule.earliest(), ends_at_);
    channel_.idle(context_.yields, job_.worker_count() > 1 ? 0 : std::min(until - now_, second));
    if (!context_.timeline.intervals.is_open_ended())
      context_.busy_time.note_idle(now_, Clock::now());
  }

  void do_housekeeping() {
    if (job_.is_cut_off) give_up();
    stalls_.look(*this, context_, now_);
    if (std::exchange(open_lanes_, context_.lanes.open_count()) != context_.lanes.open_count())
      sender_.give_up_failed_flows();
    if (context_.stopped_at == 0 && context_.meter.timeline_over()) context_.stopped_at = now_;
    bool any_in_flight = false;
    for (Lane lane = 0; lane < context_.lanes.size() && !any_in_flight; ++lane)
      any_in_flight = context_.lanes.is_open(lane) && worker_.in_flight[lane].count() > 0;
    worker_.is_busy =
        any_in_flight || (!has_given_up() &&
                          (sender_.has_open_transfers() || worker_.schedule.earliest() != not_yet));
    worker_.events = events_;
    if (!any_in_flight && (has_given_up() || sender_.is_done())) context_.drained = true;
    is_ending_ = is_ending_ || drain_timer_.has_expired(context_, now_);
  }

  C& channel_;
  JobState& job_;
  JobWorker& worker_;
  const WorkerPlan& plan_;
  WorkerContext& context_;
  WorkerStats& stats_;
  TransferSender<C> sender_;
  /// This is null in all workers but the first.
  TriggerBoard* triggers_;
  StallWatch stalls_;
  /// Each lane has a flag that says that it has completed something since the last look.
  std::vector<char> moved_;
  Nanos ends_at_;
  DrainTimer drain_timer_;
  std::size_t open_lanes_ = context_.lanes.open_count();
  std::int64_t events_ = 0;
  Nanos now_ = 0;
  bool is_ending_ = false;
};

/// Runs one worker's probing, or its whole window.
template <class Clock = MonotonicClock, ChunkChannel C>
void run_job(C& channel, JobState& job, std::size_t worker, const WorkerPlan& plan,
             WorkerContext& context, WorkerStats& stats) {
  if (job.is_probing)
    return RoundTripProbe<Clock, C>(channel, job.worker(worker), plan, context).run();
  JobLoop<Clock, C>(channel, job, worker, plan, context, stats).run();
}

}  // namespace fabricmark
