#pragma once

#include <functional>
#include "traffic/per_op/worker_plan.hpp"
#include "traffic/timeline.hpp"

namespace fabricmark {

/// A stream of operations for one lane, or for all of a worker's if the protocol scatters.
struct OperationSource {
  Lane first_lane{};
  std::uint32_t lane_count{};
  std::uint32_t live_lanes{};
  std::uint32_t depth{};
  std::int64_t left{};
  Random random;
  /// Only an open loop has a pacer.
  std::optional<Pacer> pacer{};

  std::uint32_t in_flight = 0;
  bool queued = false;
  /// Every lane is full or has failed.
  bool blocked = false;
  bool finished = false;
  std::optional<Nanos> ended_at{};
};

/// A worker's sources, in the order in which they are due. Its initiating lanes come first.
class OperationSchedule {
 public:
  OperationSchedule(const WorkerPlan& worker_plan, const Timeline& timeline);

  std::span<OperationSource> all() { return sources_; }
  OperationSource& of(Lane lane) { return sources_[scatters_ ? 0 : lane]; }
  Lane lane_count() const { return lane_count_; }

  /// Returns a time on the local clock. In a closed loop it is `now`, or the next burst's start.
  Nanos next_due(const OperationSource& source, Nanos now) const {
    if (source.pacer) return timeline_.to_local(source.pacer->due());
    if (!bursts_.are_set()) return now;
    const Nanos since_opening = timeline_.since_opening(now);
    return now + bursts_.next_on(since_opening) - since_opening;
  }

  /// Takes an open loop's operations that are due, as many as fit `dues`, and returns how many.
  [[gnu::flatten]] std::uint32_t take_arrivals(OperationSource& source, Nanos now,
                                               std::span<Nanos> dues) const {
    // A copy can stay in registers.
    Pacer pacer = *source.pacer;
    std::uint32_t count = 0;
    for (; count < dues.size(); ++count, pacer.advance()) {
      dues[count] = timeline_.to_local(pacer.due());
      if (dues[count] > now) break;
    }
    *source.pacer = pacer;
    return count;
  }

  bool may_post(const OperationSource& source) const {
    return source.in_flight < source.depth && source.left > 0 && !source.blocked && !stopped_;
  }
  bool is_done(const OperationSource& source) const {
    return stopped_ || source.live_lanes == 0 || (source.left == 0 && quotas_are_final_);
  }

  /// Does nothing for a source that is queued or may not post.
  void enqueue(OperationSource& source, Nanos now) {
    if (source.queued || !may_post(source)) return;
    source.queued = true;
    queue_.emplace_back(next_due(source, now), &source);
    std::push_heap(queue_.begin(), queue_.end(), std::greater());
  }

  OperationSource* take_due(Nanos now) {
    if (earliest() > now) return nullptr;
    std::pop_heap(queue_.begin(), queue_.end(), std::greater());
    OperationSource* source = queue_.back().second;
    queue_.pop_back();
    source->queued = false;
    return source;
  }

  bool is_empty() const { return queue_.empty(); }
  Nanos earliest() const { return queue_.empty() ? INT64_MAX : queue_.front().first; }

  // Lock-step hands out the quotas one operation at a time.
  void allow_one_more() {
    for (OperationSource& source : sources_) ++source.left;
  }
  void allow_no_more() { quotas_are_final_ = true; }
  bool may_get_more() const { return !quotas_are_final_ && !stopped_; }

  void stop() {
    stopped_ = true;
    queue_.clear();
  }

 private:
  const Timeline& timeline_;
  Bursts bursts_;
  bool scatters_;
  bool quotas_are_final_;
  bool stopped_ = false;
  Lane lane_count_ = 0;
  std::vector<OperationSource> sources_;
  std::vector<std::pair<Nanos, OperationSource*>> queue_;
};

}  // namespace fabricmark
