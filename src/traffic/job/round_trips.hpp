#pragma once

#include "traffic/job/job_state.hpp"
#include "traffic/worker/loops.hpp"

namespace fabricmark {

/// Times the round trip of each of a worker's flows with empty chunks, one flow at a time, and
/// answers those of its peers. Each lane gets a turn, so that none is cold when the job starts.
template <class Clock, ChunkChannel C>
class RoundTripProbe {
 public:
  RoundTripProbe(C& channel, JobWorker& worker, const WorkerPlan& plan, WorkerContext& context)
      : channel_(channel),
        worker_(worker),
        plan_(plan),
        context_(context),
        posted_at_(worker.flows.size(), not_yet) {}

  void run() {
    const auto flows = std::max<Nanos>(1, std::ssize(worker_.flows));
    const Nanos patience = std::min(longest_wait, longest_probing / least_rounds / flows);
    const Nanos ends = Clock::now() + longest_probing;
    const Lane rounds = worker_.flows.empty() ? 0 : std::max(least_rounds, worker_.flows[0].lanes);
    for (Lane round = 0; round < rounds && now_ < ends; ++round) {
      for (std::size_t flow = 0; flow < worker_.flows.size(); ++flow) {
        if (posted_at_[flow] == not_yet) probe(flow, round);
        await(flow, Clock::now() + patience);
      }
    }
    const Nanos last_chance = Clock::now() + longest_probing / 2;
    for (std::size_t flow = 0; flow < worker_.flows.size(); ++flow) await(flow, last_chance);
    context_.drained = true;
    while (context_.command == WorkerCommand::work) take_turn();
  }

  // These make it a ChunkListener.
  void sent(Lane lane, std::uint32_t /*count*/) {
    if (worker_.in_flight[lane].count() == 0) return;
    worker_.in_flight[lane].pop();
    const std::uint32_t flow = plan_.lanes[lane].flow;
    Nanos& least = worker_.flows[flow].base_round_trip;
    least = std::min(least, now_ - std::exchange(posted_at_[flow], not_yet));
  }
  void unblocked(Lane /*lane*/) {}
  void arrived(Lane /*lane*/, Chunk /*chunk*/) {}
  void noticed(Lane /*lane*/, const Notice& /*notice*/) {}

 private:
  static constexpr Lane least_rounds = 5;
  static constexpr Nanos longest_wait = 20 * millisecond;
  static constexpr Nanos longest_probing = second;

  void probe(std::size_t flow, Lane round) {
    const Lane lane = worker_.flows[flow].first_lane + round % worker_.flows[flow].lanes;
    if (!context_.lanes.is_open(lane) || !channel_.accepts(lane)) return;
    posted_at_[flow] = Clock::now();
    worker_.in_flight[lane].push({});
    channel_.stage(lane, Chunk{});
    channel_.flush(lane);
  }

  /// An answer that comes later still counts.
  void await(std::size_t flow, Nanos until) {
    while (posted_at_[flow] != not_yet && now_ < until && context_.command == WorkerCommand::work)
      take_turn();
  }

  void take_turn() {
    const bool busy = channel_.gather();
    now_ = Clock::now();
    context_.heartbeat.store(now_, std::memory_order_relaxed);
    if (busy) return channel_.deliver(*this);
    channel_.idle(context_.yields, second);
  }

  C& channel_;
  JobWorker& worker_;
  const WorkerPlan& plan_;
  WorkerContext& context_;
  /// Each flow has at most one probe in flight.
  std::vector<Nanos> posted_at_;
  Nanos now_ = 0;
};

}  // namespace fabricmark
