#include "traffic/per_op/operation_schedule.hpp"

namespace fabricmark {

OperationSchedule::OperationSchedule(const WorkerPlan& worker_plan, const Timeline& timeline)
    : timeline_(timeline),
      bursts_(worker_plan.bursts),
      scatters_(worker_plan.protocol.scatters),
      quotas_are_final_(!worker_plan.protocol.lockstep) {
  while (lane_count_ < worker_plan.lanes.size() && worker_plan.lanes[lane_count_].initiator)
    ++lane_count_;
  const Lane width = scatters_ ? lane_count_ : 1;
  for (Lane first = 0; first < lane_count_; first += width) {
    const LanePlan& plan = worker_plan.lanes[first];
    OperationSource& source = sources_.emplace_back(OperationSource{
        first, width, width, scatters_ ? worker_plan.scattered_depth : worker_plan.depth, 0,
        Random(scramble(plan.seed))});
    for (const LanePlan& each : std::span(worker_plan.lanes).subspan(first, width)) {
      if (quotas_are_final_) source.left += std::min(each.quota, INT64_MAX - source.left);
    }
    if (!worker_plan.protocol.paced) continue;
    // Poisson arrivals that are dealt at random are independent, and need no common stream.
    const bool shares =
        worker_plan.protocol.shares_arrivals && worker_plan.arrivals != Arrivals::poisson;
    const LanePlan& lead = shares ? worker_plan.lanes[0] : plan;
    source.pacer.emplace(worker_plan.arrivals, second / plan.operations_per_second, bursts_,
                         timeline.intervals.begin(0), lead.phase, lead.seed,
                         shares ? Pacer::Share{first, lane_count_} : Pacer::Share{0, 1});
  }
  queue_.reserve(sources_.size());
}

}  // namespace fabricmark
