#include "traffic/per_op/iteration_tracker.hpp"

#include <map>
#include <utility>

namespace fabricmark {

IterationTracker::IterationTracker(const WorkerPlan& worker_plan, const WorkerContext& context,
                                   WorkerStats& stats)
    : plan_(worker_plan), context_(context), stats_(stats), window_(context.timeline) {
  std::map<Rank, Lane> first_lanes;
  for (const LanePlan& plan : worker_plan.lanes)
    lanes_.push_back({first_lanes.emplace(plan.peer, lanes_.size()).first->second});
  peers_ = first_lanes.size();
}

void IterationTracker::time(Nanos now, bool finished) {
  stats_.series->add(now - began_at_, finished);
  if (window_.contain(began_at_)) stats_.iterations.add(now - began_at_, 1, finished);
}

bool IterationTracker::begin_next(Nanos now) {
  if (begun_ > 0) time(now, whole_);
  bool any_in_step = false;
  whole_ = true;
  for (Lane lane = 0; lane < lanes_.size() && begun_ < plan_.iterations; ++lane) {
    LaneState& state = lanes_[lane];
    if (!context_.lanes.is_open(lane)) continue;
    // Without a peer that lags, the time of an iteration is only a lower bound.
    whole_ = whole_ && state.count >= begun_;
    any_in_step = any_in_step || state.count >= begun_;
    state.awaited = state.count == begun_;
    if (!state.awaited) continue;
    if (lanes_[state.first_of_peer].lanes_missing++ == 0) ++peers_missing_;
    if (!plan_.lanes[lane].initiator) ++data_missing_;
  }
  over_ = !any_in_step;
  began_at_ = alone_since_ = now;
  ++begun_;
  return !over_;
}

void IterationTracker::cross_off(Lane lane, Nanos now) {
  lanes_[lane].awaited = false;
  if (!plan_.lanes[lane].initiator) --data_missing_;
  const Lane first_of_peer = lanes_[lane].first_of_peer;
  if (--lanes_[first_of_peer].lanes_missing > 0) return;
  if (--peers_missing_ == 1) alone_since_ = now;
  if (peers_missing_ > 0 || peers_ < 2 || !window_.contain(began_at_)) return;
  ++stats_.lanes[first_of_peer].times_last;
  stats_.lanes[first_of_peer].waited_for += now - alone_since_;
}

void IterationTracker::reach(Lane lane, std::int64_t count, Nanos now) {
  lanes_[lane].count = count;
  if (!over_ && lanes_[lane].awaited && count >= begun_) cross_off(lane, now);
}

void IterationTracker::poll(Nanos now) {
  const bool overdue = now - began_at_ > context_.flow_timeout / 2;
  for (Lane lane = 0; !over_ && lane < lanes_.size(); ++lane) {
    if (!lanes_[lane].awaited || (context_.lanes.is_open(lane) && !overdue)) continue;
    cross_off(lane, now);
    // A peer that has seen the end of the cool-down first has closed its lanes in order.
    if (!overdue && context_.lanes.fault(lane).status == FlowStatus::ok) return stop(now);
    whole_ = false;
    if (const Lane first_of_peer = lanes_[lane].first_of_peer;
        lanes_[first_of_peer].lanes_missing == 0)
      ++stats_.lanes[first_of_peer].times_given_up;
  }
}

void IterationTracker::stop(Nanos now) {
  if (!std::exchange(over_, true) && begun_ > 0) time(now, false);
}

}  // namespace fabricmark
