#include "transport/verbs/worker_queues.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/waiting.hpp"
#include "transport/verbs/bring_up.hpp"
#include "transport/verbs/region.hpp"

namespace fabricmark {

WorkerQueues::WorkerQueues(ibv_pd* domain, const RdmaPort& port, QueueShape wanted,
                           LaneStates& lane_states, bool has_worker)
    : domain_(domain), shape_(wanted), lane_states_(lane_states) {
  // A queue pair in error completes all that it holds, signalled or not, so each slot needs an
  // entry.
  const std::size_t shared_entries = shape_.shares_receives ? shape_.receive_depth : 0;
  const std::size_t entries_per_lane =
      std::max(1U, shape_.send_depth + (shape_.shares_receives ? 0 : shape_.receive_depth));
  lanes_per_queue_ =
      std::max<std::size_t>(1, (port.most_completions - shared_entries) / entries_per_lane);
  if (has_worker) enter_thread_domain();
  if (shape_.shares_receives) create_shared_queue();
  if (shape_.sleeps) {
    events_.reset(ibv_create_comp_channel(domain->context));
    if (!events_)
      throw RunError("cannot create a completion channel: " + errno_text(errno) +
                     "; set completions to poll");
  }
  for (std::size_t first = 0; first < lane_states.size(); first += lanes_per_queue_) {
    const auto lanes = std::min<std::size_t>(lanes_per_queue_, lane_states.size() - first);
    // A provider without thread domains locks anyway. Soft-RoCE is one, and its extended polling
    // also repeats completions in rdma-core 44.
    queues_.emplace_back(domain->context,
                         static_cast<int>(lanes * entries_per_lane + shared_entries),
                         has_thread_domain(), events_.get());
  }
}

void WorkerQueues::enter_thread_domain() {
  ibv_td_init_attr thread_attributes{};
  thread_domain_.reset(ibv_alloc_td(domain_->context, &thread_attributes));
  if (!thread_domain_) return;
  ibv_parent_domain_init_attr attributes{};
  attributes.pd = domain_;
  attributes.td = thread_domain_.get();
  parent_domain_.reset(ibv_alloc_parent_domain(domain_->context, &attributes));
}

void WorkerQueues::create_shared_queue() {
  ibv_srq_init_attr attributes{};
  attributes.attr = {shape_.receive_depth, 1, 0};
  shared_.reset(ibv_create_srq(domain_, &attributes));
  if (shared_) return;
  const int error = errno;
  const auto hint = locked_memory_hint(error);
  throw RunError(fmt::format("cannot create a shared receive queue of depth {}: {}{}",
                             shape_.receive_depth, errno_text(error),
                             hint.empty() ? "; lower receive_depth, or turn srq off" : hint));
}

/// A completion that came before the queues were armed raises no event, so arming ends this wait.
void WorkerQueues::await_event(Nanos patience) {
  if (!std::exchange(armed_, true)) {
    for (const CompletionQueue& queue : queues_) ibv_req_notify_cq(queue.get(), 0);
    return;
  }
  ibv_cq* queue = nullptr;
  void* unused = nullptr;
  if (!await_readable(events_->fd, patience) ||
      ibv_get_cq_event(events_.get(), &queue, &unused) != 0)
    return;
  ibv_ack_cq_events(queue, 1);
  armed_ = false;
}

bool WorkerQueues::try_to_create_pair() {
  ibv_qp_init_attr attributes{};
  attributes.qp_type = shape_.type;
  attributes.srq = shared_.get();
  attributes.send_cq = attributes.recv_cq = queues_[pairs_.size() / lanes_per_queue_].get();
  // Some providers refuse an empty queue.
  attributes.cap = {std::max(1U, shape_.send_depth),
                    shared_ ? 0 : std::max(1U, shape_.receive_depth), 1, shared_ ? 0U : 1U,
                    shape_.inline_size};
  auto created = create_pair(parent_domain_ ? parent_domain_.get() : domain_, attributes);
  if (!created) return false;
  lanes_by_number_[created->qp_num] = static_cast<Lane>(pairs_.size());
  pairs_.push_back(std::move(created));
  return true;
}

void WorkerQueues::add_pair() {
  // No query tells the inline limit, or how deep a queue may be beside it.
  while (!try_to_create_pair()) {
    const int error = errno;
    const bool may_shrink = pairs_.empty() && !is_out_of_memory(error);
    if (may_shrink && shape_.inline_size > 0 && !shape_.inline_is_demanded) {
      shape_.inline_size = 0;
    } else if (may_shrink && shape_.send_depth / 2 >= shape_.least_send_depth &&
               !shape_.depth_is_demanded) {
      shape_.send_depth /= 2;
    } else if (may_shrink && shape_.receive_depth > 1 && !shared_ &&
               !shape_.receive_depth_is_demanded) {
      shape_.receive_depth /= 2;
    } else {
      const auto hint = locked_memory_hint(error);
      throw RunError(
          fmt::format("cannot create queue pair {} of {} with depth {} and {} bytes inline: {}{}",
                      pairs_.size() + 1, lane_states_.size(), shape_.send_depth, shape_.inline_size,
                      errno_text(error), hint.empty() ? "; lower depth, inline or qps" : hint));
    }
  }
}

void WorkerQueues::destroy_pairs(const std::function<void()>& keep_alive) {
  while (!pairs_.empty()) {
    pairs_.pop_back();
    keep_alive();
  }
}

void WorkerQueues::record_failure(std::uint32_t pair_number, const Fault& fault) {
  if (const Lane lane = lane_of(pair_number); lane < lane_states_.size())
    lane_states_.fail(lane, fault);
}

void WorkerQueues::fail_lanes_of_queue(std::size_t queue) {
  const auto last = std::min<std::size_t>((queue + 1) * lanes_per_queue_, lane_states_.size());
  for (auto lane = static_cast<Lane>(queue * lanes_per_queue_); lane < last; ++lane) {
    lane_states_.fail_in_call(lane, EIO);
  }
}

}  // namespace fabricmark
