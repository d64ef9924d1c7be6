#pragma once

#include "traffic/job/job_state.hpp"
#include "traffic/measure/worker_stats.hpp"
#include "traffic/worker/worker_context.hpp"

namespace fabricmark {

/// Cuts one worker's due transfers into chunks. The transfers of a flow take turns, a chunk each,
/// and each flow refills on its own completions.
template <ChunkChannel C>
class TransferSender {
 public:
  TransferSender(C& channel, JobWorker& worker, const WorkerPlan& plan, LaneStates& lanes)
      : channel_(channel),
        worker_(worker),
        plan_(plan),
        lanes_(lanes),
        unended_(worker.schedule.transfers().size()) {
    listed_.reserve(worker.flows.size());
  }

  /// All of its transfers have ended, or are on flows that have failed.
  bool is_done() const { return unended_ == 0; }
  bool has_open_transfers() const { return open_flows_ > 0; }
  /// Says whether a chunk waits for this lane.
  bool waits_for(Lane lane) const {
    const JobFlow& flow = flow_of(lane);
    return flow.first != no_slot && flow.next_lane == lane && flow.bytes_in_flight == 0;
  }

  /// Returns the first lane of its flow.
  Lane start(TransferSlot slot) {
    LiveTransfer& its = worker_.schedule[slot];
    its.has_started = 1;
    JobFlow& flow = worker_.flows[its.flow];
    if (flow.has_failed) [[unlikely]]
      return flow.first_lane;
    if (flow.open_transfers++ == 0) ++open_flows_;
    append(flow, slot);
    list(flow);
    return flow.first_lane;
  }

  /// Takes a chunk that has arrived, and says whether that ends its transfer.
  bool retire(Lane lane, InFlight::Entry chunk, Nanos now) {
    JobFlow& flow = flow_of(lane);
    flow.bytes_in_flight -= chunk.size;
    LiveTransfer& its = worker_.schedule[chunk.slot];
    if ((its.unarrived -= chunk.size) > 0) return false;
    its.ended = now;
    if (flow.has_failed) [[unlikely]]
      return true;
    --unended_;
    --flow.unended_transfers;
    if (--flow.open_transfers == 0) --open_flows_;
    return true;
  }

  /// The lane has room again.
  void wake(Lane lane) { list(flow_of(lane)); }

  /// Gives each flow that can post one batch, and says whether any did.
  bool post(Nanos now) {
    if (listed_.empty()) return false;
    bool posted = false;
    std::erase_if(listed_, [&](JobFlow* flow) {
      const bool could = post_batch(*flow, now);
      posted = posted || could;
      flow->is_listed = could && flow->first != no_slot;
      return !flow->is_listed;
    });
    return posted;
  }

  void give_up_failed_flows() {
    for (JobFlow& flow : worker_.flows) {
      bool is_whole = true;
      for (Lane lane = flow.first_lane; lane < flow.first_lane + flow.lanes; ++lane)
        is_whole = is_whole && lanes_.is_open(lane);
      if (is_whole || std::exchange(flow.has_failed, true)) continue;
      unended_ -= flow.unended_transfers;
      if (flow.open_transfers > 0) --open_flows_;
      flow.first = flow.last = no_slot;
    }
  }

 private:
  JobFlow& flow_of(Lane lane) const { return worker_.flows[plan_.lanes[lane].flow]; }

  void list(JobFlow& flow) {
    if (flow.first != no_slot && !std::exchange(flow.is_listed, true)) listed_.push_back(&flow);
  }

  void append(JobFlow& flow, TransferSlot slot) {
    worker_.schedule[slot].next = no_slot;
    (flow.first == no_slot ? flow.first : worker_.schedule[flow.last].next) = slot;
    flow.last = slot;
  }

  /// The flows that have work share the bytes in flight, but each lane may always have a chunk.
  std::int64_t most_in_flight(const JobFlow& flow) const {
    return std::max(
        plan_.bytes_in_flight / std::max<std::int64_t>(1, open_flows_),
        std::int64_t{plan_.chunk_size} * std::max<Lane>(flow.lanes, open_flows_ > 1 ? 1 : 2));
  }

  bool post_batch(JobFlow& flow, Nanos now) {
    const Lane lane = flow.next_lane;
    InFlight& in_flight = worker_.in_flight[lane];
    const std::int64_t room =
        std::min<std::int64_t>(most_in_flight(flow) - flow.bytes_in_flight, plan_.chunk_size);
    // A striped flow moves on to its next lane after each chunk.
    std::uint32_t left =
        std::min(flow.lanes > 1 ? 1 : plan_.batch, plan_.depth - in_flight.count());
    if (flow.first == no_slot || room <= 0 || left == 0 || !lanes_.is_open(lane) ||
        !channel_.accepts(lane))
      return false;
    std::int64_t bytes = 0;
    for (; left > 0 && bytes < room && flow.first != no_slot; --left) {
      const TransferSlot slot = flow.first;
      LiveTransfer& its = worker_.schedule[slot];
      const auto size =
          static_cast<std::uint32_t>(std::min<std::int64_t>(its.unposted, plan_.chunk_size));
      channel_.stage(lane, Chunk{size, its.announces});
      in_flight.push({slot, size});
      bytes += size;
      its.posted = std::min(its.posted, now);
      flow.first = its.next;
      if ((its.unposted -= size) > 0) append(flow, slot);
    }
    channel_.flush(lane);
    flow.bytes_in_flight += bytes;
    flow.next_lane = lane + 1 < flow.first_lane + flow.lanes ? lane + 1 : flow.first_lane;
    return true;
  }

  C& channel_;
  JobWorker& worker_;
  const WorkerPlan& plan_;
  LaneStates& lanes_;
  /// These flows have chunks to post, and may have room for them.
  std::vector<JobFlow*> listed_;
  std::size_t unended_;
  std::int64_t open_flows_ = 0;
};

}  // namespace fabricmark
