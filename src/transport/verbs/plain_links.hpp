#pragma once

// The two ends of a plain verbs flow, as the timed loops see them.

#include <span>

#include "transport/verbs/request_ring.hpp"
#include "transport/verbs/slot_walk.hpp"
#include "transport/verbs/work_request.hpp"
#include "transport/verbs/worker_queues.hpp"

namespace fabricmark {

/// One poll's completions. Neighbours of one lane merge, so that it is refilled with one list.
class ProgressBatch {
 public:
  explicit ProgressBatch(std::int64_t message_size) : message_size_(message_size) {}

  void clear() { count_ = 0; }
  void add(Lane lane, std::int64_t ops) {
    if (count_ == 0 || entries_[count_ - 1].lane != lane) entries_[count_++] = {lane, {}};
    entries_[count_ - 1].counts += {ops * message_size_, ops};
  }
  std::span<const Progress> entries() const { return {entries_.data(), count_}; }

 private:
  std::int64_t message_size_;
  std::array<Progress, CompletionQueue::burst> entries_{};
  std::size_t count_ = 0;
};

struct PostingPlan {
  Operation op{};
  std::int64_t size{};
  std::uint32_t batch{};
  std::uint32_t signal_interval{};
  std::int64_t ring_number{};
  /// Each lane goes through all the slots of its region, and not only those of the ring.
  bool walks{};
};

/// A lane's way through its own region.
class RegionWalk {
 public:
  RegionWalk() = default;
  RegionWalk(const Region& region, std::uint64_t key)
      : address_(region.address()),
        local_key_(region.local_key),
        slots_(region.slots.stride, region.slots.count, key) {}

  void point_to_next(ibv_sge& segment) {
    segment.addr = address_ + slots_.next();
    segment.lkey = local_key_;
  }

 private:
  std::uint64_t address_ = 0;
  std::uint32_t local_key_ = 0;
  SlotWalk slots_;
};

/// Posts one kind of operation. A request counts as in flight until its own or a later completion
/// of its queue pair has been polled, since only then does mlx5 free its slot.
class PlainSender {
 public:
  PlainSender(WorkerQueues& queues, LaneStates& lane_states, const Region& local,
              const PostingPlan& plan)
      : queues_(queues),
        lane_states_(lane_states),
        plan_(plan),
        local_address_(local.address()),
        flags_(queues.shape().inline_size > 0 ? IBV_SEND_INLINE : 0),
        ring_(local, plan.size, plan.batch, plan.ring_number),
        loads_(lane_states.size()),
        targets_(lane_states.size()),
        walks_(plan.walks ? lane_states.size() : 0),
        signalled_(plan.batch),
        completed_(plan.size),
        aims_each_list_(plan.walks) {
    for (std::uint32_t i = 0; i < ring_.size(); ++i) {
      ring_[i].send_flags = flags_;
      ring_[i].opcode = opcode_of(plan.op);
      if (is_atomic(plan.op)) set_idle_operands(ring_[i]);
    }
  }

  /// Tells a connected lane where its peer is and how many operations it makes, before the start.
  void open(Lane lane, const Region& local, const Destination& target, std::uint64_t key,
            std::int64_t quota) {
    loads_[lane].left = quota;
    targets_[lane] = target;
    if (plan_.walks) walks_[lane] = {{local, key}, {local.slots.stride, target.region.slots, key}};
    if (is_send(plan_.op) && target.handle == nullptr) return;
    if (!only_target_) {
      only_target_ = target;
      aim_requests(ring_.size(), target);
    }
    aims_each_list_ = aims_each_list_ || target != *only_target_;
  }

  void load(Lane lane) {
    post(lane, queues_.shape().send_depth);
    close_if_done(lane);
  }
  void refill(const Progress& progress) {
    post(progress.lane, static_cast<std::uint32_t>(progress.counts.ops));
  }
  static bool made_progress(Lane /*lane*/) { return false; }
  void idle(bool yields) { queues_.idle(yields, millisecond); }

  void unload(Lane lane) {
    loads_[lane].left = 0;
    close_if_done(lane);
  }

  std::span<const Progress> poll() {
    completed_.clear();
    queues_.poll([this](const auto& completion) {
      const std::uint64_t id = completion.id();
      const auto lane = static_cast<Lane>(id >> 32);
      const auto ops = static_cast<std::uint32_t>(id);
      // A completion for work that is not in flight must not become a figure.
      if (lane >= loads_.size()) [[unlikely]]
        return;
      if (ops > loads_[lane].in_flight) [[unlikely]]
        return lane_states_.fail_in_call(lane, EPROTO);
      completed_.add(lane, ops);
      loads_[lane].in_flight -= ops;
      close_if_done(lane);
    });
    return completed_.entries();
  }

 private:
  struct Load {
    /// The lane may post this many more.
    std::int64_t left = 0;
    std::uint32_t in_flight = 0;
  };

  struct Walk {
    RegionWalk local;
    SlotWalk remote;
  };

  void close_if_done(Lane lane) {
    if (loads_[lane].left == 0 && loads_[lane].in_flight == 0) lane_states_.close(lane);
  }

  void aim_list(Lane lane, std::uint32_t length) {
    if (!plan_.walks) return aim_requests(length, targets_[lane]);
    // The copies can stay in registers.
    const Destination target = targets_[lane];
    Walk walk = walks_[lane];
    ring_.for_next(length, [&](ibv_send_wr& request, ibv_sge& segment) {
      walk.local.point_to_next(segment);
      address_request(request, target, walk.remote.next());
    });
    walks_[lane] = walk;
  }

  void aim_requests(std::uint32_t count, const Destination& target) {
    ring_.for_next(count,
                   [target, base = local_address_](ibv_send_wr& request, const ibv_sge& segment) {
                     address_request(request, target, segment.addr - base);
                   });
  }

  int post_list(Lane lane, std::uint32_t length) {
    return ring_.post(length, [&](ibv_send_wr* first) { return queues_.post(lane, first); });
  }

  /// The usual list of small messages: full, and signalled only at its end.
  int post_whole_list(Lane lane) {
    ibv_send_wr& last = ring_[plan_.batch - 1];
    last.send_flags = flags_ | IBV_SEND_SIGNALED;
    last.wr_id = std::uint64_t{lane} << 32 | plan_.batch;
    const int error = post_list(lane, plan_.batch);
    last.send_flags = flags_;
    return error;
  }

  /// The last request is always signalled, and each signalled one says how many it stands for.
  void post(Lane lane, std::uint32_t count) {
    count = static_cast<std::uint32_t>(std::min<std::int64_t>(count, loads_[lane].left));
    loads_[lane].left -= count;
    loads_[lane].in_flight += count;
    if (plan_.batch == plan_.signal_interval && !aims_each_list_) {
      for (; count >= plan_.batch; count -= plan_.batch) {
        if (const int error = post_whole_list(lane)) [[unlikely]]
          return lane_states_.fail_in_call(lane, std::abs(error));
      }
    }
    std::uint32_t unsignalled = 0;
    while (count > 0) {
      const std::uint32_t length = std::min(count, plan_.batch);
      count -= length;
      std::size_t marks = 0;
      for (std::uint32_t covered = 0; covered < length;) {
        const std::uint32_t step = std::min(plan_.signal_interval - unsignalled, length - covered);
        covered += step;
        unsignalled += step;
        if (unsignalled < plan_.signal_interval && count > 0) break;
        ibv_send_wr& request = ring_[covered - 1];
        request.send_flags = flags_ | IBV_SEND_SIGNALED;
        request.wr_id = std::uint64_t{lane} << 32 | std::exchange(unsignalled, 0);
        signalled_[marks++] = &request;
      }
      if (aims_each_list_) aim_list(lane, length);
      const int error = post_list(lane, length);
      while (marks > 0) signalled_[--marks]->send_flags = flags_;
      if (error != 0) [[unlikely]]
        return lane_states_.fail_in_call(lane, std::abs(error));
    }
  }

  WorkerQueues& queues_;
  LaneStates& lane_states_;
  PostingPlan plan_;
  std::uint64_t local_address_;
  unsigned flags_;
  RequestRing<ibv_send_wr> ring_;
  std::vector<Load> loads_;
  std::vector<Destination> targets_;
  std::vector<Walk> walks_;
  std::vector<ibv_send_wr*> signalled_;
  ProgressBatch completed_;
  std::optional<Destination> only_target_;
  bool aims_each_list_;
};

/// Keeps receives posted for sends and immediates. `room` is the length of each.
class PlainReceiver {
 public:
  PlainReceiver(WorkerQueues& queues, LaneStates& lane_states, const Region& region,
                std::int64_t size, std::int64_t room, std::int64_t ring_number, bool walks)
      : queues_(queues),
        lane_states_(lane_states),
        shared_(queues.shape().shares_receives),
        ring_(region, room, longest_list, ring_number),
        owed_(lane_states.size()),
        walks_(walks ? lane_states.size() : 0),
        least_list_(std::clamp(queues.shape().receive_depth / 8, 1U, longest_list)),
        completed_(size) {}

  /// Posts a connected lane's receives, before the start.
  void open(Lane lane, const Region& region, std::uint64_t key) {
    if (!walks_.empty()) walks_[lane] = {region, key};
    if (!shared_ || !std::exchange(loaded_, true)) post(lane, queues_.shape().receive_depth);
  }
  void idle(bool yields) { queues_.idle(yields, millisecond); }

  void refill(const Progress& progress) {
    std::uint32_t& owed = owed_[shared_ ? 0 : progress.lane];
    owed += static_cast<std::uint32_t>(progress.counts.ops);
    if (owed >= least_list_) post(progress.lane, std::exchange(owed, 0));
  }

  std::span<const Progress> poll() {
    completed_.clear();
    queues_.poll([this](const auto& completion) {
      const Lane lane =
          shared_ ? queues_.lane_of(completion.pair_number()) : static_cast<Lane>(completion.id());
      if (lane < lane_states_.size()) [[likely]]
        completed_.add(lane, 1);
    });
    return completed_.entries();
  }

 private:
  static constexpr std::uint32_t longest_list = 64;

  void post(Lane lane, std::uint32_t count) {
    while (count > 0) {
      const std::uint32_t length = std::min(count, longest_list);
      count -= length;
      ring_.for_next(length, [&](ibv_recv_wr& request, ibv_sge& segment) {
        request.wr_id = lane;
        if (!walks_.empty()) walks_[lane].point_to_next(segment);
      });
      const int error =
          ring_.post(length, [&](ibv_recv_wr* first) { return queues_.post(lane, first); });
      if (error != 0) [[unlikely]]
        return lane_states_.fail_in_call(lane, std::abs(error));
    }
  }

  WorkerQueues& queues_;
  LaneStates& lane_states_;
  bool shared_;
  bool loaded_ = false;
  RequestRing<ibv_recv_wr> ring_;
  std::vector<std::uint32_t> owed_;
  std::vector<RegionWalk> walks_;
  std::uint32_t least_list_;
  ProgressBatch completed_;
};

}  // namespace fabricmark
