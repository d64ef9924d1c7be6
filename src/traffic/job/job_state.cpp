#include "traffic/job/job_state.hpp"

#include <algorithm>
#include <unordered_map>

namespace fabricmark {
namespace {

/// Where the transfers to one peer run.
struct FlowPlace {
  std::size_t worker{};
  std::uint32_t flow{};
};

/// The flows that a worker initiates for data come first among its lanes.
void lay_out_lanes(const WorkerPlan& plan, JobWorker& worker) {
  worker.in_flight.resize(plan.lanes.size());
  for (Lane lane = 0; lane < plan.lanes.size(); ++lane) {
    const LanePlan& its = plan.lanes[lane];
    if (!its.initiator) continue;
    const bool is_first = lane == 0 || plan.lanes[lane - 1].flow != its.flow;
    if (is_first || !its.for_notices) worker.in_flight[lane].make_room(plan.depth);
    if (its.for_notices) {
      if (is_first) worker.notice_lanes.push_back(lane);
      continue;
    }
    if (is_first) worker.flows.push_back({.first_lane = lane, .next_lane = lane});
    ++worker.flows.back().lanes;
  }
}

TransferRecord record_of(const Transfer& asked, const LiveTransfer& live, const JobWorker& worker,
                         const Timeline& timeline) {
  TransferRecord row = unstarted_row(asked);
  if (const Nanos round_trip = worker.flows[live.flow].base_round_trip; round_trip != not_yet)
    row.base_rtt_us = to_microseconds(round_trip);
  if (live.has_started == 0) return row;
  row.status = live.ended != not_yet ? TransferStatus::finished : TransferStatus::unfinished;
  if (live.released_by != no_transfer) row.released_by = live.released_by;
  const Nanos due = timeline.since_opening(live.due);
  const auto after_due = [&](Nanos at) {
    return to_microseconds(std::max<Nanos>(0, timeline.since_opening(at) - due));
  };
  row.due_seconds = to_seconds(due);
  if (live.posted != not_yet) row.late_us = after_due(live.posted);
  row.completion_us = after_due(std::min(live.ended, worker.gave_up_at));
  row.moved_bytes = asked.bytes - live.unarrived;
  return row;
}

}  // namespace

JobState::JobState(const JobPart& part, Rank self, const std::vector<const WorkerPlan*>& plans)
    : part_(part), workers_(plans.size()), triggers_(part, self) {
  std::unordered_map<Rank, FlowPlace> places;
  for (std::size_t index = 0; index < plans.size(); ++index) {
    lay_out_lanes(*plans[index], workers_[index]);
    for (std::uint32_t flow = 0; const JobFlow& each : workers_[index].flows)
      places[plans[index]->lanes[each.first_lane].peer] = {index, flow++};
  }
  std::vector<const Transfer*> in_order;
  in_order.reserve(part.outgoing.size());
  for (const Transfer& each : part.outgoing) in_order.push_back(&each);
  std::ranges::stable_sort(in_order, {}, [](const Transfer* each) {
    return each->waits_for == no_trigger ? each->start : not_yet;
  });

  std::vector<std::vector<LiveTransfer>> transfers(plans.size());
  std::vector<std::size_t> timed(plans.size());
  std::vector<TriggerBoard::Waiter> waiters;
  for (const Transfer* each : in_order) {
    const auto [index, flow] = places.at(each->dst);
    if (each->waits_for == no_trigger) {
      ++timed[index];
    } else {
      waiters.push_back({each->waits_for, each->signals, &workers_[index].schedule,
                         static_cast<TransferSlot>(transfers[index].size())});
    }
    ++workers_[index].flows[flow].unended_transfers;
    transfers[index].push_back(
        {.unposted = each->bytes,
         .unarrived = each->bytes,
         .due = each->start,
         .announces = each->on_received != no_trigger ? each->id : no_transfer,
         .on_sent = each->on_sent,
         .id = each->id,
         .flow = flow});
  }
  for (std::size_t index = 0; index < plans.size(); ++index)
    workers_[index].schedule.load(std::move(transfers[index]), timed[index]);
  triggers_.set_waiters(std::move(waiters));
  for (const IncomingTransfer& each : part.incoming) unarrived_.push_back(each.bytes);
}

void JobState::note_arrival(Chunk chunk, Nanos now) {
  const auto its =
      std::ranges::lower_bound(part_.incoming, chunk.announces, {}, &IncomingTransfer::id);
  if (its == part_.incoming.end() || its->id != chunk.announces || chunk.size == 0) return;
  if ((unarrived_[its - part_.incoming.begin()] -= chunk.size) == 0)
    triggers_.signal(its->on_received, its->id, now);
}

JobProgress JobState::progress() const {
  JobProgress all;
  for (const JobWorker& each : workers_) all += {each.events, each.is_busy};
  return all;
}

std::vector<TransferRecord> JobState::records(const Timeline& timeline) const {
  std::vector<TransferRecord> rows(part_.outgoing.size());
  for (const JobWorker& worker : workers_) {
    for (const LiveTransfer& live : worker.schedule.transfers()) {
      const auto asked = std::ranges::lower_bound(part_.outgoing, live.id, {}, &Transfer::id);
      rows[asked - part_.outgoing.begin()] = record_of(*asked, live, worker, timeline);
    }
  }
  return rows;
}

}  // namespace fabricmark
