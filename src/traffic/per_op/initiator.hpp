#pragma once

#include <bit>
#include <utility>
#include "traffic/measure/worker_stats.hpp"
#include "traffic/per_op/channel.hpp"
#include "traffic/per_op/operation_schedule.hpp"
#include "traffic/worker/worker_context.hpp"

namespace fabricmark {

/// The initiating lanes of one worker: decides when and where each operation goes, follows it to
/// its end, and counts and times it.
template <class Clock, Channel C>
class Initiator {
 public:
  Initiator(C& channel, const WorkerPlan& worker_plan, WorkerContext& context, WorkerStats& stats)
      : channel_(channel),
        plan_(worker_plan),
        protocol_(worker_plan.protocol),
        context_(context),
        stats_(stats),
        window_(context.timeline),
        ring_size_(std::bit_ceil(worker_plan.depth)),
        schedule_(worker_plan, context.timeline),
        lanes_(schedule_.lane_count()),
        pending_(lanes_.size() * ring_size_) {}

  OperationSchedule& schedule() { return schedule_; }
  std::int64_t retired(Lane lane) const { return lanes_[lane].retired; }

  /// Posts some of what is due, and says whether there was any.
  bool issue(Nanos now) {
    // While it posts it does not poll, which would lengthen the operations that it times.
    const int most_turns = protocol_.timed ? 1 : 32;
    int turns = 0;
    for (; turns < most_turns; ++turns) {
      OperationSource* source = schedule_.take_due(now);
      if (source == nullptr) break;
      serve(*source, now);
      review(*source, now);
    }
    return turns > 0;
  }

  void sent(Lane lane, std::uint32_t count, Nanos now) {
    LaneState& state = lanes_[lane];
    auto& most = stats_.lanes[lane].most_per_completion;
    most = std::max(most, count);
    for (; count > 0; --count) {
      const Pending& operation = at(lane, state.sent++);
      const bool ends = !protocol_.specs[operation.kind].ends_with_answer;
      if (ends || !protocol_.initiator_decides) tally(lane, operation, now);
      if (ends) time(lane, operation, now, true);
    }
    retire(lane, now);
  }

  void answered(Lane lane, std::int64_t sequence, bool probe, Nanos now) {
    const LaneState& state = lanes_[lane];
    stats_.lanes[lane].last_answer = now;
    if (sequence < state.retired || sequence >= state.next) return;
    if (Pending& operation = at(lane, sequence); !probe &&
                                                 std::exchange(operation.awaits_answer, false) &&
                                                 protocol_.specs[operation.kind].ends_with_answer) {
      if (protocol_.initiator_decides) tally(lane, operation, now);
      time(lane, operation, now, true);
    }
    // One that three later ones have overtaken is lost, and must not hold the lane up.
    if (protocol_.lossy)
      give_up_before(
          lane,
          probe ? sequence + 1 : sequence + 1 - std::clamp<std::int64_t>(plan_.depth - 1, 1, 3),
          now);
    retire(lane, now);
  }

  /// Drops the lanes that have failed, and gives up replies that are overdue.
  void poll(Nanos now) {
    if (!protocol_.lossy && context_.lanes.open_count() == open_lanes_) return;
    open_lanes_ = context_.lanes.open_count();
    for (Lane lane = 0; lane < lanes_.size(); ++lane) {
      if (lanes_[lane].ended) continue;
      if (!context_.lanes.is_open(lane)) {
        drop(lane, now);
      } else if (protocol_.lossy) {
        expire(lane, now);
      }
    }
  }

  /// The time is up: post no more.
  void stop(Nanos now) {
    issue(now);
    schedule_.stop();
    review_all(now);
  }

  void review_all(Nanos now) {
    for (OperationSource& source : schedule_.all()) review(source, now);
  }

  bool drained() const {
    for (Lane lane = 0; lane < lanes_.size(); ++lane) {
      if (context_.lanes.is_open(lane)) return false;
    }
    return true;
  }

  /// To the StallWatch, a lane that waits for nothing of its own is not stalled.
  bool made_progress(Lane lane) {
    if (lane >= lanes_.size()) return true;
    LaneState& state = lanes_[lane];
    const bool moved = std::exchange(state.retired_at_last_look, state.retired) != state.retired;
    const bool waits_for_release =
        plan_.lanes[lane].releases && state.sent == state.next && schedule_.may_get_more();
    return channel_.made_progress(lane) || moved || waits_for_release ||
           (state.retired == state.next && !state.ended);
  }

  /// Counts what was due and never posted. It takes a while, so it comes after all traffic.
  void count_backlog() {
    for (OperationSource& source : schedule_.all()) {
      if (!source.pacer || !source.ended_at) continue;
      const Timeline& timeline = context_.timeline;
      const Lane lane = source.first_lane;
      const LanePlan& plan = plan_.lanes[lane];
      const Nanos end = timeline.since_opening(std::min(*source.ended_at, timeline.closes()));
      source.pacer->skip_to(std::min<Nanos>(0, end), [](Nanos, std::int64_t) {});
      source.pacer->skip_to(end, [&](Nanos due, std::int64_t count) {
        count = std::min(count, source.left);
        source.left -= count;
        stats_.lanes[lane].due_ops += count;
        if (protocol_.timed && count > 0)
          stats_.time(plan, plan.messages.kind(lanes_[lane].next++),
                      *source.ended_at - timeline.to_local(due), count, false);
      });
      context_.heartbeat = Clock::now();
    }
  }

 private:
  struct Pending {
    Nanos due{};
    Nanos posted{};
    std::uint32_t kind{};
    bool awaits_answer{};
  };

  /// A lane's sequence numbers keep retired <= sent <= next.
  struct LaneState {
    std::int64_t next = 0;
    std::int64_t sent = 0;
    std::int64_t retired = 0;
    std::int64_t retired_at_last_look = 0;
    Nanos probed_at = 0;
    bool ended = false;
  };

  Pending& at(Lane lane, std::int64_t sequence) {
    return pending_[lane * ring_size_ + (static_cast<std::size_t>(sequence) & (ring_size_ - 1))];
  }

  bool has_room(Lane lane) const {
    const LaneState& state = lanes_[lane];
    return state.next - state.retired < plan_.depth && context_.lanes.is_open(lane) &&
           (!protocol_.scatters || state.next < plan_.lanes[lane].quota);
  }

  /// A full or failed lane is passed over, so that it does not delay the others.
  std::optional<Lane> pick(OperationSource& source) {
    constexpr int most_draws = 8;
    Lane offset = 0;
    for (int draw = 0; draw < most_draws && source.lane_count > 1; ++draw) {
      offset = source.random.below(source.lane_count);
      if (has_room(source.first_lane + offset)) break;
    }
    for (Lane step = 0; step < source.lane_count; ++step, ++offset) {
      if (offset == source.lane_count) offset = 0;
      if (has_room(source.first_lane + offset)) return source.first_lane + offset;
    }
    return std::nullopt;
  }

  void serve(OperationSource& source, Nanos now) {
    Lane staged_lane = 0;
    std::uint32_t staged = 0;
    for (std::uint32_t count = 0; count < plan_.batch && schedule_.may_post(source); ++count) {
      const Nanos due = schedule_.next_due(source, now);
      if (due > now) break;
      const auto lane = pick(source);
      if (!lane) {
        source.blocked = true;
        break;
      }
      if (staged > 0 && *lane != staged_lane) post(staged_lane, std::exchange(staged, 0), now);
      staged_lane = *lane;
      ++staged;

      const LanePlan& plan = plan_.lanes[*lane];
      const std::int64_t sequence = lanes_[*lane].next++;
      const std::uint32_t kind = plan.messages.kind(sequence);
      at(*lane, sequence) = {due, now, kind, protocol_.specs[kind].answered || plan.releases};
      channel_.stage(*lane, sequence, protocol_.specs[kind]);
      ++source.in_flight;
      --source.left;
      if (source.pacer) source.pacer->advance();
    }
    if (staged > 0) post(staged_lane, staged, now);
  }

  void post(Lane lane, std::uint32_t count, Nanos now) {
    const Nanos posted = protocol_.timed ? Clock::now() : now;
    channel_.flush(lane);
    if (!protocol_.timed && !protocol_.paced) return;
    const bool has_deadlines = plan_.bursts.are_set() || plan_.iterations != INT64_MAX;
    const std::int64_t end = lanes_[lane].next;
    std::int64_t due = 0;
    std::int64_t in_time = 0;
    for (auto sequence = end - count; sequence < end; ++sequence) {
      Pending& operation = at(lane, sequence);
      operation.posted = posted;
      if (!protocol_.paced) operation.due = posted;
      due += window_.contain(operation.due) ? 1 : 0;
      in_time += !has_deadlines || !protocol_.paced || is_on_time(lane, operation) ? 1 : 0;
    }
    stats_.lanes[lane].due_ops += due;
    if (window_.contain(posted)) stats_.lanes[lane].posted_ops += in_time;
  }

  /// Says whether an operation counts as on time. It does not if a backlog has carried it into a
  /// pause, or past the time that the iterations were to take.
  bool is_on_time(Lane lane, const Pending& operation) const {
    const Nanos late = operation.posted - operation.due;
    if (late < 100 * microsecond) return true;
    const LanePlan& plan = plan_.lanes[lane];
    const Nanos since_opening = context_.timeline.since_opening(operation.posted);
    const double last_due = static_cast<double>(plan.quota) / plan.operations_per_second;
    return plan_.bursts.next_on(since_opening) == since_opening &&
           to_seconds(plan_.bursts.to_on_time(since_opening)) <=
               std::max(last_due,
                        to_seconds(plan_.bursts.to_on_time(since_opening - late)) + last_due / 100);
  }

  void tally(Lane lane, const Pending& operation, Nanos now) {
    const MessageSpec& spec = protocol_.specs[operation.kind];
    context_.meter.count(
        {protocol_.two_way && spec.is_read() ? context_.lanes.size() + lane : lane, {spec.size, 1}},
        now);
    stats_.lanes[lane].finished = now;
    if (protocol_.initiator_decides && window_.contain(now)) ++stats_.operations[operation.kind];
  }

  void time(Lane lane, const Pending& operation, Nanos now, bool finished) {
    if (!protocol_.timed) return;
    stats_.series->add(now - operation.due, finished);
    if (!window_.contain(operation.due)) return;
    stats_.time(plan_.lanes[lane], operation.kind, now - operation.due, 1, finished);
    if (protocol_.paced) stats_.from_post[operation.kind].add(now - operation.posted, 1, finished);
  }

  void give_up_before(Lane lane, std::int64_t end, Nanos now) {
    for (auto sequence = lanes_[lane].retired; sequence < end; ++sequence) {
      Pending& operation = at(lane, sequence);
      if (std::exchange(operation.awaits_answer, false) &&
          protocol_.specs[operation.kind].ends_with_answer)
        time(lane, operation, now, false);
    }
  }

  void expire(Lane lane, Nanos now) {
    LaneState& state = lanes_[lane];
    auto overdue = state.retired;
    while (overdue < state.sent && now - at(lane, overdue).posted > plan_.reply_timeout) ++overdue;
    if (overdue == state.retired) return;
    if (!protocol_.probes) {
      give_up_before(lane, overdue, now);
      retire(lane, now);
    } else if (now - state.probed_at > plan_.reply_timeout) {
      state.probed_at = now;
      channel_.probe(lane, state.next - 1);
    }
  }

  void retire(Lane lane, Nanos now) {
    LaneState& state = lanes_[lane];
    OperationSource& source = schedule_.of(lane);
    for (; state.retired < state.sent && !at(lane, state.retired).awaits_answer; ++state.retired)
      --source.in_flight;
    source.blocked = false;
    review(source, now);
  }

  /// What it had in flight is kept as a lower bound.
  void drop(Lane lane, Nanos now) {
    LaneState& state = lanes_[lane];
    OperationSource& source = schedule_.of(lane);
    for (auto sequence = state.retired; sequence < state.next; ++sequence, --source.in_flight) {
      const Pending& operation = at(lane, sequence);
      const bool open = protocol_.specs[operation.kind].ends_with_answer ? operation.awaits_answer
                                                                         : sequence >= state.sent;
      if (open) time(lane, operation, now, false);
    }
    state.ended = true;
    if (protocol_.scatters && plan_.lanes[lane].quota != INT64_MAX)
      source.left -= plan_.lanes[lane].quota - state.next;
    --source.live_lanes;
    source.blocked = false;
    review(source, now);
  }

  void review(OperationSource& source, Nanos now) {
    schedule_.enqueue(source, now);
    if (source.in_flight > 0 || !schedule_.is_done(source) || std::exchange(source.finished, true))
      return;
    if (!source.ended_at) source.ended_at = now;
    for (Lane lane = source.first_lane; lane < source.first_lane + source.lane_count; ++lane) {
      if (!std::exchange(lanes_[lane].ended, true)) channel_.finish(lane);
    }
  }

  C& channel_;
  const WorkerPlan& plan_;
  const Protocol& protocol_;
  WorkerContext& context_;
  WorkerStats& stats_;
  WindowBounds window_;
  std::size_t ring_size_;
  OperationSchedule schedule_;
  std::vector<LaneState> lanes_;
  std::vector<Pending> pending_;
  std::size_t open_lanes_ = SIZE_MAX;
};

}  // namespace fabricmark
