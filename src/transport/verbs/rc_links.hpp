#pragma once

// The two ends of an RC flow, as the timed loops see them.

#include <sched.h>

#include <span>

#include "model/settings.hpp"
#include "transport/verbs/request_ring.hpp"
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
  std::int64_t seat{};
};

struct RemoteRegion {
  std::uint64_t address{};
  std::uint32_t key{};
  bool operator==(const RemoteRegion&) const = default;
};

/// Posts writes, reads or sends. A request counts as in flight until its own or a later completion
/// of its queue pair has been polled, since only then does mlx5 free its slot.
class RcSender {
 public:
  RcSender(WorkerQueues& queues, LaneBook& book, const Region& local, const PostingPlan& plan)
      : queues_(queues),
        book_(book),
        plan_(plan),
        local_address_(local.address()),
        flags_(queues.shape().inline_size > 0 ? IBV_SEND_INLINE : 0),
        ring_(local, plan.size, plan.batch, plan.seat),
        lanes_(book.size()),
        signalled_(plan.batch),
        completed_(plan.size) {
    for (std::uint32_t i = 0; i < ring_.size(); ++i) {
      ring_[i].send_flags = flags_;
      ring_[i].opcode = plan.op == Operation::write  ? IBV_WR_RDMA_WRITE
                        : plan.op == Operation::read ? IBV_WR_RDMA_READ
                                                     : IBV_WR_SEND;
    }
  }

  /// Before the start: tells a connected lane where its peer's buffer is.
  void aim(Lane lane, RemoteRegion target) {
    lanes_[lane].target = target;
    if (plan_.op == Operation::send) return;
    if (!only_target_) {
      only_target_ = target;
      aim_requests(ring_.size(), target);
    }
    aims_each_list_ = aims_each_list_ || target != *only_target_;
  }

  void load(Lane lane) { post(lane, queues_.shape().send_depth); }
  void refill(const Progress& progress) {
    post(progress.lane, static_cast<std::uint32_t>(progress.counts.ops));
  }
  static bool crept(Lane /*lane*/) { return false; }
  static void idle(bool yields) {
    if (yields) sched_yield();
  }

  void unload(Lane lane) {
    draining_ = true;
    if (lanes_[lane].in_flight == 0) book_.close(lane);
  }

  std::span<const Progress> poll() {
    completed_.clear();
    queues_.poll([this](std::uint64_t id) {
      const auto lane = static_cast<Lane>(id >> 32);
      const auto ops = static_cast<std::uint32_t>(id);
      // A completion for work that is not in flight must not become a figure.
      if (lane >= lanes_.size()) [[unlikely]]
        return;
      if (ops > lanes_[lane].in_flight) [[unlikely]]
        return book_.fail_in_call(lane, EPROTO);
      completed_.add(lane, ops);
      lanes_[lane].in_flight -= ops;
      if (draining_ && lanes_[lane].in_flight == 0) book_.close(lane);
    });
    return completed_.entries();
  }

 private:
  struct LaneState {
    RemoteRegion target;
    std::uint32_t in_flight = 0;
  };

  void aim_requests(std::uint32_t count, RemoteRegion target) {
    for (std::uint32_t i = 0; i < count; ++i) {
      ibv_send_wr& request = ring_[i];
      request.wr.rdma.remote_addr = target.address + (request.sg_list->addr - local_address_);
      request.wr.rdma.rkey = target.key;
    }
  }

  /// The last request is always signalled, and each signalled one says how many it stands for.
  void post(Lane lane, std::uint32_t count) {
    lanes_[lane].in_flight += count;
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
      if (aims_each_list_) aim_requests(length, lanes_[lane].target);
      const int error = ring_.post(length, [pair = queues_.pair(lane)](ibv_send_wr* first) {
        ibv_send_wr* refused = nullptr;
        return ibv_post_send(pair, first, &refused);
      });
      while (marks > 0) signalled_[--marks]->send_flags = flags_;
      if (error != 0) [[unlikely]]
        return book_.fail_in_call(lane, std::abs(error));
    }
  }

  WorkerQueues& queues_;
  LaneBook& book_;
  PostingPlan plan_;
  std::uint64_t local_address_;
  unsigned flags_;
  RequestRing<ibv_send_wr> ring_;
  std::vector<LaneState> lanes_;
  std::vector<ibv_send_wr*> signalled_;
  ProgressBatch completed_;
  std::optional<RemoteRegion> only_target_;
  bool aims_each_list_ = false;
  bool draining_ = false;
};

/// Keeps receives posted for sends.
class RcReceiver {
 public:
  RcReceiver(WorkerQueues& queues, LaneBook& book, const Region& region, std::int64_t size,
             std::int64_t seat)
      : queues_(queues),
        book_(book),
        ring_(region, size, longest_list, seat),
        owed_(book.size()),
        least_list_(std::clamp(queues.shape().receive_depth / 8, 1U, longest_list)),
        completed_(size) {}

  void load(Lane lane) { post(lane, queues_.shape().receive_depth); }
  static void idle(bool yields) { RcSender::idle(yields); }

  void refill(const Progress& progress) {
    std::uint32_t& owed = owed_[progress.lane];
    owed += static_cast<std::uint32_t>(progress.counts.ops);
    if (owed >= least_list_) post(progress.lane, std::exchange(owed, 0));
  }

  std::span<const Progress> poll() {
    completed_.clear();
    queues_.poll([this](std::uint64_t id) { completed_.add(static_cast<Lane>(id), 1); });
    return completed_.entries();
  }

 private:
  static constexpr std::uint32_t longest_list = 64;

  void post(Lane lane, std::uint32_t count) {
    while (count > 0) {
      const std::uint32_t length = std::min(count, longest_list);
      count -= length;
      for (std::uint32_t i = 0; i < length; ++i) ring_[i].wr_id = lane;
      const int error = ring_.post(length, [pair = queues_.pair(lane)](ibv_recv_wr* first) {
        ibv_recv_wr* refused = nullptr;
        return ibv_post_recv(pair, first, &refused);
      });
      if (error != 0) [[unlikely]]
        return book_.fail_in_call(lane, std::abs(error));
    }
  }

  WorkerQueues& queues_;
  LaneBook& book_;
  RequestRing<ibv_recv_wr> ring_;
  std::vector<std::uint32_t> owed_;
  std::uint32_t least_list_;
  ProgressBatch completed_;
};

}  // namespace fabricmark
