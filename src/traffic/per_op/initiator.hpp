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
        awaits_answers_(protocol_.lockstep || protocol_.any(&MessageSpec::answered)),
        kinds_(lanes_.size() * ring_size_),
        pending_(protocol_.timed || awaits_answers_ ? kinds_.size() : 0),
        dues_(protocol_.paced ? worker_plan.batch : 0) {}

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

  /// A poll has just found something.
  void note_gathered() {
    if (plan_.cycle_counter) gathered_at_ = CycleCounter::read_after();
  }

  void sent(Lane lane, std::uint32_t count, Nanos now) {
    LaneState& state = lanes_[lane];
    auto& most = stats_.lanes[lane].most_per_completion;
    most = std::max(most, count);
    const std::int64_t first = std::exchange(state.sent, state.sent + count);
    if (!protocol_.ends_with_answer || !protocol_.initiator_decides) tally(lane, first, count, now);
    if (protocol_.timed && !protocol_.ends_with_answer) {
      for (auto sequence = first; sequence < state.sent; ++sequence)
        time(lane, sequence, now, true);
    }
    retire(lane, now);
  }

  void answered(Lane lane, std::int64_t sequence, bool probe, Nanos now) {
    const LaneState& state = lanes_[lane];
    stats_.lanes[lane].last_answer = now;
    if (!awaits_answers_ || sequence < state.retired || sequence >= state.next) return;
    if (!probe && std::exchange(at(lane, sequence).awaits_answer, false) &&
        protocol_.ends_with_answer) {
      if (protocol_.initiator_decides) tally(lane, sequence, 1, now);
      time(lane, sequence, now, true);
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
    /// This is the cycle counter's reading at the post.
    std::uint64_t cycles{};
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

  std::size_t place_of(Lane lane, std::int64_t sequence) const {
    return lane * ring_size_ + (static_cast<std::size_t>(sequence) & (ring_size_ - 1));
  }
  Pending& at(Lane lane, std::int64_t sequence) { return pending_[place_of(lane, sequence)]; }

  /// Returns the kinds of the operations from `first` to `end`, or to where the lane's ring wraps.
  std::span<std::uint32_t> kinds_from(Lane lane, std::int64_t first, std::int64_t end) {
    const std::size_t place = place_of(lane, first);
    return {&kinds_[place], std::min<std::size_t>(end - first, (lane + 1) * ring_size_ - place)};
  }

  std::int64_t room_on(Lane lane) const {
    if (!context_.lanes.is_open(lane)) return 0;
    const LaneState& state = lanes_[lane];
    const std::int64_t room = plan_.depth - (state.next - state.retired);
    return protocol_.scatters ? std::min(room, plan_.lanes[lane].quota - state.next) : room;
  }

  /// A full or failed lane is passed over, so that it does not delay the others.
  std::optional<Lane> pick(OperationSource& source) {
    constexpr int most_draws = 8;
    Lane offset = 0;
    for (int draw = 0; draw < most_draws; ++draw) {
      offset = source.random.below(source.lane_count);
      if (room_on(source.first_lane + offset) > 0) break;
    }
    for (Lane step = 0; step < source.lane_count; ++step, ++offset) {
      if (offset == source.lane_count) offset = 0;
      if (room_on(source.first_lane + offset) > 0) return source.first_lane + offset;
    }
    return std::nullopt;
  }

  void serve(OperationSource& source, Nanos now) {
    if (!schedule_.may_post(source) || schedule_.next_due(source, now) > now) return;
    auto count =
        std::min<std::int64_t>(std::min(plan_.batch, source.depth - source.in_flight), source.left);
    if (source.lane_count > 1) return scatter(source, count, now);
    const Lane lane = source.first_lane;
    count = std::min(count, room_on(lane));
    source.blocked = count == 0;
    if (source.blocked) return;
    if (source.pacer) count = schedule_.take_arrivals(source, now, std::span(dues_).first(count));
    number(source, lane, count);
    post(lane, count, now);
  }

  /// Picks a lane for each operation. Neighbours on one lane go in one post.
  void scatter(OperationSource& source, std::int64_t count, Nanos now) {
    Lane last = 0;
    std::int64_t waiting = 0;
    for (; count > 0; --count, ++waiting) {
      const auto lane = pick(source);
      source.blocked = !lane;
      if (!lane) break;
      if (waiting > 0 && *lane != last) post(last, std::exchange(waiting, 0), now);
      last = *lane;
      number(source, last, 1);
    }
    if (waiting > 0) post(last, waiting, now);
  }

  /// Gives that many of the source's operations the lane's next sequence numbers.
  void number(OperationSource& source, Lane lane, std::int64_t count) {
    lanes_[lane].next += count;
    source.in_flight += static_cast<std::uint32_t>(count);
    source.left -= count;
  }

  /// Posts the lane's newest `count` operations.
  void post(Lane lane, std::int64_t count, Nanos now) {
    const std::int64_t end = lanes_[lane].next;
    const std::int64_t first = end - count;
    for (auto sequence = first; sequence < end;) {
      const auto kinds = kinds_from(lane, sequence, end);
      plan_.lanes[lane].messages.fill(sequence, kinds);
      channel_.stage(lane, sequence, kinds);
      sequence += std::ssize(kinds);
    }
    const Nanos posted = protocol_.timed ? Clock::now() : now;
    if (!plan_.cycle_counter) {
      channel_.flush(lane);
      return note_post(lane, count, posted);
    }
    note_post(lane, count, posted);
    Pending& oldest = at(lane, first);
    oldest.cycles = CycleCounter::read_before();
    channel_.flush(lane);
    for (auto sequence = first + 1; sequence < end; ++sequence)
      at(lane, sequence).cycles = oldest.cycles;
  }

  void note_post(Lane lane, std::int64_t count, Nanos posted) {
    const std::int64_t first = lanes_[lane].next - count;
    for (std::int64_t index = 0; index < count && !pending_.empty(); ++index) {
      const std::size_t place = place_of(lane, first + index);
      pending_[place] = {
          .due = protocol_.paced ? dues_[index] : posted,
          .posted = posted,
          .awaits_answer = protocol_.specs[kinds_[place]].answered || plan_.lanes[lane].releases};
    }
    LaneStats& stats = stats_.lanes[lane];
    if (protocol_.paced) {
      const auto dues = std::span(dues_).first(count);
      stats.due_ops += window_.count(dues);
      if (plan_.bursts.are_set() || plan_.iterations != INT64_MAX)
        count =
            std::ranges::count_if(dues, [&](Nanos due) { return is_on_time(lane, due, posted); });
      if (window_.contain(posted)) stats.posted_ops += count;
    } else if (protocol_.timed && window_.contain(posted)) {
      stats.due_ops += count;
      stats.posted_ops += count;
    }
  }

  /// Says whether an operation counts as on time. It does not if a backlog has carried it into a
  /// pause, or past the time that the iterations were to take.
  bool is_on_time(Lane lane, Nanos due, Nanos posted) const {
    const Nanos late = posted - due;
    if (late < 100 * microsecond) return true;
    const LanePlan& plan = plan_.lanes[lane];
    const Nanos since_opening = context_.timeline.since_opening(posted);
    const double last_due = static_cast<double>(plan.quota) / plan.operations_per_second;
    return plan_.bursts.next_on(since_opening) == since_opening &&
           to_seconds(plan_.bursts.to_on_time(since_opening)) <=
               std::max(last_due,
                        to_seconds(plan_.bursts.to_on_time(since_opening - late)) + last_due / 100);
  }

  void tally(Lane lane, std::int64_t first, std::int64_t count, Nanos now) {
    const std::int64_t counts_kinds = protocol_.initiator_decides && window_.contain(now) ? 1 : 0;
    const MessageSpec* const specs = protocol_.specs.data();
    std::int64_t* const operations = stats_.operations.data();
    stats_.lanes[lane].finished = now;
    if (protocol_.specs.size() == 1) {
      operations[0] += counts_kinds * count;
      return context_.meter.count({lane, {specs[0].size * count, count}}, now);
    }
    Counts all{0, count};
    Counts read;
    for (auto sequence = first; sequence < first + count;) {
      const auto kinds = kinds_from(lane, sequence, first + count);
      for (const std::uint32_t kind : kinds) {
        // A branch on the kind would be mispredicted.
        const auto is_read = static_cast<std::int64_t>(specs[kind].is_read());
        all.bytes += specs[kind].size;
        read += {is_read * specs[kind].size, is_read};
        operations[kind] += counts_kinds;
      }
      sequence += std::ssize(kinds);
    }
    const Counts back = protocol_.two_way ? read : Counts{};
    if (back.ops > 0) context_.meter.count({context_.lanes.size() + lane, back}, now);
    if (back.ops < count) context_.meter.count({lane, all - back}, now);
  }

  void time(Lane lane, std::int64_t sequence, Nanos now, bool finished) {
    if (!protocol_.timed) return;
    const Pending& operation = at(lane, sequence);
    Nanos span = now - operation.due;
    if (finished && plan_.cycle_counter)
      span = plan_.cycle_counter->span(operation.cycles, gathered_at_, span);
    stats_.series->add(span, finished);
    if (!window_.contain(operation.due)) return;
    const std::uint32_t kind = kinds_[place_of(lane, sequence)];
    stats_.time(plan_.lanes[lane], kind, span, 1, finished);
    if (protocol_.paced) stats_.from_post[kind].add(now - operation.posted, 1, finished);
  }

  void give_up_before(Lane lane, std::int64_t end, Nanos now) {
    for (auto sequence = lanes_[lane].retired; sequence < end; ++sequence) {
      if (std::exchange(at(lane, sequence).awaits_answer, false) && protocol_.ends_with_answer)
        time(lane, sequence, now, false);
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
    auto end = awaits_answers_ ? state.retired : state.sent;
    while (end < state.sent && !at(lane, end).awaits_answer) ++end;
    source.in_flight -= static_cast<std::uint32_t>(end - std::exchange(state.retired, end));
    source.blocked = false;
    review(source, now);
  }

  /// What it had in flight is kept as a lower bound.
  void drop(Lane lane, Nanos now) {
    LaneState& state = lanes_[lane];
    OperationSource& source = schedule_.of(lane);
    for (auto sequence = state.retired; sequence < state.next; ++sequence, --source.in_flight) {
      if (protocol_.ends_with_answer ? at(lane, sequence).awaits_answer : sequence >= state.sent)
        time(lane, sequence, now, false);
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
  bool awaits_answers_;
  // Each lane has a ring in both. The second is empty unless operations are timed or answered.
  std::vector<std::uint32_t> kinds_;
  std::vector<Pending> pending_;
  /// In an open loop, the operations of the current post were due at these times.
  std::vector<Nanos> dues_;
  std::uint64_t gathered_at_ = 0;
  std::size_t open_lanes_ = SIZE_MAX;
};

}  // namespace fabricmark
