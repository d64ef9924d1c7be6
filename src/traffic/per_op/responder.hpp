#pragma once

#include <utility>
#include "traffic/measure/worker_stats.hpp"
#include "traffic/per_op/channel.hpp"
#include "traffic/worker/worker_context.hpp"

namespace fabricmark {

/// The target lanes of one worker: counts what arrives, and replies where the protocol says so.
template <Channel C>
class Responder {
 public:
  Responder(C& channel, const WorkerPlan& worker_plan, WorkerContext& context, WorkerStats& stats)
      : channel_(channel),
        plan_(worker_plan),
        context_(context),
        stats_(stats),
        window_(context.timeline),
        lanes_(worker_plan.lanes.size()) {}

  std::int64_t arrivals(Lane lane) const { return lanes_[lane].arrivals; }

  void arrived(Lane lane, std::int64_t sequence, Nanos now) {
    if (plan_.protocol.lossy && !stats_.sequences[lane].is_new(sequence)) return;
    const LanePlan& plan = plan_.lanes[lane];
    const std::uint32_t kind = plan.messages.kind(sequence);
    const MessageSpec& spec = plan_.protocol.specs[kind];
    ++lanes_[lane].arrivals;
    if (plan.releases) {
      release(lane);
    } else if (spec.answered) {
      channel_.answer(lane, sequence);
    }
    context_.meter.count({lane, {spec.size, 1}}, now);
    stats_.lanes[lane].finished = now;
    if (!plan_.protocol.initiator_decides && window_.contain(now)) ++stats_.operations[kind];
  }

  /// In lock-step, lets the peers that only send to this rank finish their first `iterations`.
  void release_up_to(std::int64_t iterations) {
    if (std::exchange(releasable_, iterations) == iterations) return;
    for (Lane lane = 0; lane < lanes_.size(); ++lane) {
      if (plan_.lanes[lane].releases && context_.lanes.is_open(lane)) release(lane);
    }
  }

 private:
  struct LaneState {
    std::int64_t arrivals = 0;
    std::int64_t released = 0;
  };

  void release(Lane lane) {
    LaneState& state = lanes_[lane];
    while (state.released < std::min(state.arrivals, releasable_))
      channel_.answer(lane, state.released++);
  }

  C& channel_;
  const WorkerPlan& plan_;
  WorkerContext& context_;
  WorkerStats& stats_;
  WindowBounds window_;
  std::vector<LaneState> lanes_;
  std::int64_t releasable_ = 0;
};

}  // namespace fabricmark
