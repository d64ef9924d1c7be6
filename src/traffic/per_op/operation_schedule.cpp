#include "traffic/per_op/operation_schedule.hpp"

namespace fabricmark {

Sources::Sources(const Brief& brief, const Timeline& timeline)
    : timeline_(timeline),
      bursts_(brief.bursts),
      scatters_(brief.protocol.scatters),
      quotas_are_final_(!brief.protocol.lockstep) {
  while (lane_count_ < brief.lanes.size() && brief.lanes[lane_count_].initiator) ++lane_count_;
  const Lane width = scatters_ ? lane_count_ : 1;
  for (Lane first = 0; first < lane_count_; first += width) {
    const LanePlan& plan = brief.lanes[first];
    Source& source = sources_.emplace_back(Source{first, width, width,
                                                  scatters_ ? brief.scattered_depth : brief.depth,
                                                  0, Random(scramble(plan.seed))});
    for (const LanePlan& each : std::span(brief.lanes).subspan(first, width)) {
      if (quotas_are_final_) source.left += std::min(each.quota, INT64_MAX - source.left);
    }
    if (!brief.protocol.paced) continue;
    // Poisson arrivals that are dealt at random are independent, and need no common stream.
    const bool shares = brief.protocol.shares_arrivals && brief.arrivals != Arrivals::poisson;
    const LanePlan& lead = shares ? brief.lanes[0] : plan;
    source.pacer.emplace(brief.arrivals, second / plan.operations_per_second, bursts_,
                         timeline.intervals.begin(0), lead.phase, lead.seed,
                         shares ? Pacer::Share{first, lane_count_} : Pacer::Share{0, 1});
  }
  queue_.reserve(sources_.size());
}

}  // namespace fabricmark
