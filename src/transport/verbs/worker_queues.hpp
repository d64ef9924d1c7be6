#pragma once

#include <functional>
#include <unordered_map>
#include <vector>

#include <sched.h>
#include "host/nic.hpp"
#include "transport/verbs/completion_queue.hpp"

namespace fabricmark {

struct QueueShape {
  std::uint32_t send_depth{};
  std::uint32_t receive_depth{};
  std::uint32_t inline_size{};
  /// If the user asked for it, the NIC's refusal is an error and not a reason to do without.
  bool depth_is_demanded{};
  bool inline_is_demanded{};
  bool receive_depth_is_demanded{};
  /// No shrinking goes below it.
  std::uint32_t least_send_depth = 1;

  ibv_qp_type type = IBV_QPT_RC;
  /// `receive_depth` is then that of the one shared queue.
  bool shares_receives{};
  bool sleeps{};
};

/// The queue pairs and completion queues of one worker. No other thread touches them while it
/// runs, so they need no locks.
class WorkerQueues {
 public:
  WorkerQueues(ibv_pd* domain, const RdmaPort& port, QueueShape wanted, LaneStates& lane_states,
               bool has_worker);

  /// Creates the next lane's queue pair. The first may shrink the shape to what the NIC grants.
  void add_pair();
  /// Each takes a firmware command, so thousands take long.
  void destroy_pairs(const std::function<void()>& keep_alive);

  const QueueShape& shape() const { return shape_; }
  ibv_qp* pair(Lane lane) const { return pairs_[lane].get(); }
  /// Returns one past the last lane for a number that is not ours.
  Lane lane_of(std::uint32_t pair_number) const {
    const auto found = lanes_by_number_.find(pair_number);
    return found != lanes_by_number_.end() ? found->second : lane_states_.size();
  }
  bool has_thread_domain() const { return parent_domain_ != nullptr; }
  bool polls_lock_free() const { return queues_.front().lock_free(); }

  // Both return 0 or an errno, of either sign.
  int post(Lane lane, ibv_send_wr* first) {
    ibv_send_wr* refused = nullptr;
    return ibv_post_send(pair(lane), first, &refused);
  }
  int post(Lane lane, ibv_recv_wr* first) {
    ibv_recv_wr* refused = nullptr;
    return shared_ ? ibv_post_srq_recv(shared_.get(), first, &refused)
                   : ibv_post_recv(pair(lane), first, &refused);
  }

  /// The loop calls this after an empty poll.
  void idle(bool yields, Nanos longest_sleep) {
    if (events_ && longest_sleep > 0) return await_event(longest_sleep);
    if (yields) sched_yield();
  }

  /// Hands at most CompletionQueue::burst successes to `succeeded(completion)`, and records the
  /// failures.
  template <class Succeeded>
  void poll(Succeeded&& succeeded) {
    for (std::size_t tried = 0; tried < queues_.size(); ++tried) {
      if (++turn_ == queues_.size()) turn_ = 0;
      const int count = queues_[turn_].poll(
          succeeded,
          [this](std::uint32_t number, const Fault& fault) { record_failure(number, fault); });
      if (count > 0) return;
      if (count < 0) [[unlikely]]
        fail_lanes_of_queue(turn_);
    }
  }

 private:
  // ibv_dealloc_td is static in its header, and would make this class differ between files.
  static void free_thread_domain(ibv_td* domain) { ibv_dealloc_td(domain); }

  void enter_thread_domain();
  void create_shared_queue();
  void await_event(Nanos patience);
  bool try_to_create_pair();
  void record_failure(std::uint32_t pair_number, const Fault& fault);
  void fail_lanes_of_queue(std::size_t queue);

  ibv_pd* domain_;
  QueueShape shape_;
  LaneStates& lane_states_;
  std::size_t lanes_per_queue_;
  // Each member below must outlive the next.
  Owned<ibv_td, free_thread_domain> thread_domain_;
  Owned<ibv_pd, ibv_dealloc_pd> parent_domain_;
  Owned<ibv_comp_channel, ibv_destroy_comp_channel> events_;
  std::vector<CompletionQueue> queues_;
  Owned<ibv_srq, ibv_destroy_srq> shared_;
  std::vector<Owned<ibv_qp, ibv_destroy_qp>> pairs_;
  std::unordered_map<std::uint32_t, Lane> lanes_by_number_;
  std::size_t turn_ = 0;
  bool armed_ = false;
};

}  // namespace fabricmark
