#include "job/ideal.hpp"

#include <algorithm>
#include <cmath>
#include <queue>
#include <span>

#include "job/triggers.hpp"

namespace fabricmark {
namespace {

/// Calls `visit` with each link that a transfer between the two crosses.
void for_each_link(const PortCeilings& ceilings, Rank src, Rank dst, auto&& visit) {
  const PortCeilings::Port& from = ceilings.ports.at(src);
  const PortCeilings::Port& to = ceilings.ports.at(dst);
  const bool is_internal = from.turns_around && from.tx.cable == to.tx.cable;
  for (const PortCeilings::Side* side : {&from.tx, &to.rx}) {
    if (!is_internal) visit(side->cable);
    for (const PortCeilings::Link link : side->pcie) visit(link);
  }
}

double seconds_to_carry(std::int64_t bytes, double gbps) {
  return static_cast<double>(bytes) * 8 / (gbps * 1e9);
}

/// Finds the earliest time at which each transfer could become due. A trigger's k-th signal comes
/// no sooner than the k-th of its signallers could end alone, and its last no sooner than their
/// links could have carried them all.
class EarliestSchedule {
 public:
  EarliestSchedule(const PortCeilings& ceilings, const Job& job,
                   const std::function<void()>& keep_alive)
      : ceilings_(ceilings),
        job_(job),
        keep_alive_(keep_alive),
        waiters_(job, {&Transfer::waits_for}),
        signallers_(job, {&Transfer::on_sent, &Transfer::on_received}),
        signals_(job.triggers),
        due_(job.transfers.size()),
        free_at_(ceilings.gbps.size()) {}

  double end() && {
    for (TriggerId trigger = 0; trigger < job_.triggers; ++trigger) {
      std::ranges::sort(waiters_.of(trigger), {}, [&](TransferId id) { return signals_of(id); });
      release_waiters(trigger, 0);
    }
    for (const Transfer& each : job_.transfers) {
      if (each.waits_for == no_trigger) release(each, 0);
    }
    while (!ends_.empty()) {
      const auto [at, id] = ends_.top();
      ends_.pop();
      signal(job_.transfers[id].on_sent, at);
      signal(job_.transfers[id].on_received, at);
      count_work();
    }
    return carry(released_);
  }

 private:
  using End = std::pair<double, TransferId>;

  std::int32_t signals_of(TransferId id) const { return job_.transfers[id].signals; }

  void count_work() {
    constexpr std::int64_t work_per_pulse = 65536;
    if (++work_ % work_per_pulse == 0 && keep_alive_) keep_alive_();
  }

  void release(const Transfer& transfer, double at) {
    const double due = due_[transfer.id] = at + to_seconds(transfer.start);
    released_.push_back(transfer.id);
    if (transfer.on_sent != no_trigger || transfer.on_received != no_trigger)
      ends_.emplace(due + *ideal_seconds(ceilings_, transfer.src, transfer.dst, transfer.bytes),
                    transfer.id);
  }

  void release_waiters(TriggerId trigger, double at) {
    const auto waiters = waiters_.of(trigger);
    auto next = std::ranges::lower_bound(waiters, signals_[trigger], {},
                                         [&](TransferId id) { return signals_of(id); });
    for (; next != waiters.end() && signals_of(*next) == signals_[trigger]; ++next)
      release(job_.transfers[*next], at);
  }

  void signal(TriggerId trigger, double at) {
    if (trigger == no_trigger) return;
    const auto signallers = signallers_.of(trigger);
    const bool is_last = ++signals_[trigger] == std::ssize(signallers);
    release_waiters(trigger, is_last ? carry(signallers) : at);
  }

  /// Returns when the busiest link is done, if each carries these transfers as they become due.
  double carry(std::span<TransferId> ids) {
    std::ranges::sort(ids, {}, [&](TransferId id) { return std::pair(due_[id], id); });
    // A transfer may signal one trigger from both of its ends.
    ids = ids.first(std::unique(ids.begin(), ids.end()) - ids.begin());
    double last = 0;
    for (const TransferId id : ids) {
      const Transfer& its = job_.transfers[id];
      for_each_link(ceilings_, its.src, its.dst, [&](PortCeilings::Link link) {
        free_at_[link] =
            std::max(free_at_[link], due_[id]) + seconds_to_carry(its.bytes, ceilings_.gbps[link]);
        last = std::max(last, free_at_[link]);
      });
      count_work();
    }
    for (const TransferId id : ids) {
      for_each_link(ceilings_, job_.transfers[id].src, job_.transfers[id].dst,
                    [&](PortCeilings::Link link) { free_at_[link] = 0; });
    }
    return last;
  }

  const PortCeilings& ceilings_;
  const Job& job_;
  const std::function<void()>& keep_alive_;
  TransfersByTrigger waiters_;
  TransfersByTrigger signallers_;
  std::vector<std::int32_t> signals_;
  std::vector<double> due_;
  std::vector<double> free_at_;
  std::vector<TransferId> released_;
  std::priority_queue<End, std::vector<End>, std::greater<>> ends_;
  std::int64_t work_ = 0;
};

}  // namespace

std::optional<double> ideal_seconds(const PortCeilings& ceilings, Rank src, Rank dst,
                                    std::int64_t bytes) {
  double slowest = INFINITY;
  bool are_all_known = true;
  for_each_link(ceilings, src, dst, [&](PortCeilings::Link link) {
    slowest = std::min(slowest, ceilings.gbps[link]);
    are_all_known = are_all_known && std::isfinite(ceilings.gbps[link]);
  });
  if (!are_all_known || !std::isfinite(slowest) || slowest <= 0) return std::nullopt;
  return seconds_to_carry(bytes, slowest);
}

std::optional<double> ideal_seconds(const PortCeilings& ceilings, const Job& job,
                                    const std::function<void()>& keep_alive) {
  const auto is_known = [&](const Transfer& each) {
    return ideal_seconds(ceilings, each.src, each.dst, each.bytes).has_value();
  };
  if (!std::ranges::all_of(job.transfers, is_known)) return std::nullopt;
  return EarliestSchedule(ceilings, job, keep_alive).end();
}

}  // namespace fabricmark
