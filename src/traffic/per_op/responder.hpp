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
  Responder(C& channel, const Brief& brief, Duty& duty, Ledger& ledger)
      : channel_(channel),
        brief_(brief),
        duty_(duty),
        ledger_(ledger),
        window_(duty.timeline),
        lanes_(brief.lanes.size()) {}

  std::int64_t arrivals(Lane lane) const { return lanes_[lane].arrivals; }

  void arrived(Lane lane, std::int64_t sequence, Nanos now) {
    if (brief_.protocol.lossy && !ledger_.sequences[lane].is_new(sequence)) return;
    const LanePlan& plan = brief_.lanes[lane];
    const std::uint32_t kind = plan.script.kind(sequence);
    const Step& step = brief_.protocol.steps[kind];
    ++lanes_[lane].arrivals;
    if (plan.releases) {
      release(lane);
    } else if (step.answered) {
      channel_.answer(lane, sequence);
    }
    duty_.meter.count({lane, {step.size, 1}}, now);
    ledger_.lanes[lane].finished = now;
    if (!brief_.protocol.initiator_decides && window_.contain(now)) ++ledger_.operations[kind];
  }

  /// In lock-step: lets the peers that only send to this rank finish their first `iterations`.
  void release_up_to(std::int64_t iterations) {
    if (std::exchange(releasable_, iterations) == iterations) return;
    for (Lane lane = 0; lane < lanes_.size(); ++lane) {
      if (brief_.lanes[lane].releases && duty_.lanes.is_open(lane)) release(lane);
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
  const Brief& brief_;
  Duty& duty_;
  Ledger& ledger_;
  WindowBounds window_;
  std::vector<LaneState> lanes_;
  std::int64_t releasable_ = 0;
};

}  // namespace fabricmark
