#pragma once

#include <atomic>
#include <bit>
#include <deque>

#include "traffic/engine.hpp"
#include "traffic/job/trigger_board.hpp"
#include "traffic/per_op/worker_plan.hpp"

namespace fabricmark {

/// The chunks or notices that are in flight on one lane, the oldest first.
class InFlight {
 public:
  /// A probe or a notice belongs to no transfer.
  struct Entry {
    TransferSlot slot = no_slot;
    std::uint32_t size = 0;
  };

  void make_room(std::uint32_t depth) { ring_.resize(std::bit_ceil(depth)); }
  std::uint32_t count() const { return pushed_ - popped_; }
  void push(Entry entry) { ring_[pushed_++ & (ring_.size() - 1)] = entry; }
  Entry pop() { return ring_[popped_++ & (ring_.size() - 1)]; }

 private:
  std::vector<Entry> ring_;
  std::uint32_t pushed_ = 0;
  std::uint32_t popped_ = 0;
};

/// A flow that a worker sends transfers on.
struct JobFlow {
  Lane first_lane{};
  Lane lanes{};
  /// Its next chunk goes on this lane, so that all lanes carry the same.
  Lane next_lane{};
  std::int64_t bytes_in_flight = 0;
  /// Its transfers that have chunks left to post take turns in this list.
  TransferSlot first = no_slot;
  TransferSlot last = no_slot;
  /// So many of its transfers have become due, and have not ended.
  std::uint32_t open_transfers = 0;
  std::uint32_t unended_transfers = 0;
  bool is_listed = false;
  /// One of its lanes has failed, and no transfer can do without its stripe.
  bool has_failed = false;
  Nanos base_round_trip = not_yet;
};

/// One worker's share of a job. It lasts from the probing until the rows are read.
struct JobWorker {
  TransferSchedule schedule;
  std::vector<JobFlow> flows;
  /// Each lane has one, which is empty for a target's.
  std::vector<InFlight> in_flight;
  /// The first worker has the lane of each outbox.
  std::vector<Lane> notice_lanes;
  /// It gave up its open transfers at this time.
  Nanos gave_up_at = not_yet;

  /// The main thread reads these two while it runs.
  std::atomic<std::int64_t> events = 0;
  std::atomic<bool> is_busy = true;
};

/// What the workers of one rank share of a job.
class JobState {
 public:
  /// Each worker has one of the plans.
  JobState(const JobPart& part, Rank self, const std::vector<const WorkerPlan*>& plans);

  JobWorker& worker(std::size_t index) { return workers_[index]; }
  std::size_t worker_count() const { return workers_.size(); }
  TriggerBoard& triggers() { return triggers_; }

  /// Takes a chunk that announces its transfer. Only the worker of its flow may call it.
  void note_arrival(Chunk chunk, Nanos now);

  JobProgress progress() const;
  /// Returns a row for each outgoing transfer, once the workers have ended.
  std::vector<TransferRecord> records(const Timeline& timeline) const;

  /// The workers only time round trips while this is set.
  bool is_probing = false;
  /// The job is cut off this long after its start.
  std::optional<Nanos> deadline;
  std::atomic<bool> is_cut_off = false;

 private:
  const JobPart& part_;
  std::deque<JobWorker> workers_;
  TriggerBoard triggers_;
  /// These are in the order of the part's `incoming`.
  std::vector<std::int64_t> unarrived_;
};

}  // namespace fabricmark
