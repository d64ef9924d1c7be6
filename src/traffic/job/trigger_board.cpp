#include "traffic/job/trigger_board.hpp"

#include <algorithm>

namespace fabricmark {
namespace {

constexpr auto awaited_count = [](const auto& each) {
  return std::pair(each.trigger, each.signals);
};

/// Calls `visit` with each entry that waits for the count in the notice.
void for_each_awaiting(const auto& entries, const Notice& notice, const auto& visit) {
  const auto reached = awaited_count(notice);
  for (auto next = std::ranges::lower_bound(entries, reached, {}, awaited_count);
       next != entries.end() && awaited_count(*next) == reached; ++next)
    visit(*next);
}

}  // namespace

TriggerBoard::TriggerBoard(const JobPart& part, Rank self)
    : part_(part), self_(self), counts_(part.homes.size()), outboxes_(part.notice_targets.size()) {
  std::vector<std::size_t> notices(outboxes_.size());
  std::size_t signals = 0;
  const auto expect_signal = [&](TriggerId trigger) {
    if (trigger == no_trigger) return;
    ++signals;
    if (const Rank home = part.homes[position_of(trigger)].home; home != self)
      ++notices[outbox_of(home)];
  };
  for (const Transfer& each : part.outgoing) expect_signal(each.on_sent);
  for (const IncomingTransfer& each : part.incoming) expect_signal(each.on_received);
  for (const TriggerRelay& relay : part.relays) ++notices[outbox_of(relay.waiter)];
  signals_.make_room(signals);
  for (std::size_t at = 0; at < notices.size(); ++at) outboxes_[at].notices.reserve(notices[at]);
  pending_.reserve(outboxes_.size());
}

void TriggerBoard::set_waiters(std::vector<Waiter> waiters) {
  waiters_ = std::move(waiters);
  std::ranges::stable_sort(waiters_, {}, awaited_count);
}

std::size_t TriggerBoard::position_of(TriggerId trigger) const {
  return std::ranges::lower_bound(part_.homes, trigger, {}, &TriggerHome::trigger) -
         part_.homes.begin();
}

std::size_t TriggerBoard::outbox_of(Rank peer) const {
  return std::ranges::lower_bound(part_.notice_targets, peer) - part_.notice_targets.begin();
}

void TriggerBoard::send(Rank peer, const Notice& notice) {
  const std::size_t position = outbox_of(peer);
  Outbox& its = outboxes_[position];
  if (its.posted == its.notices.size()) pending_.push_back(static_cast<std::uint32_t>(position));
  its.notices.push_back(notice);
}

void TriggerBoard::reach(const Notice& notice, Nanos now) {
  for_each_awaiting(waiters_, notice, [&](const Waiter& waiter) {
    waiter.schedule->release({waiter.slot, notice.by, now});
  });
}

void TriggerBoard::take(const Notice& notice, Nanos now) {
  if (notice.signals > 0) return reach(notice, now);
  const std::size_t position = position_of(notice.trigger);
  if (position == counts_.size() || part_.homes[position].trigger != notice.trigger) return;
  if (const Rank home = part_.homes[position].home; home != self_) return send(home, notice);
  const Notice reached{notice.trigger, ++counts_[position], notice.by};
  for_each_awaiting(part_.relays, reached,
                    [&](const TriggerRelay& relay) { send(relay.waiter, reached); });
  reach(reached, now);
}

}  // namespace fabricmark
