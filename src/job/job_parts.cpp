#include "job/job_parts.hpp"

#include <algorithm>
#include <functional>

namespace fabricmark {
namespace {

constexpr Rank no_home = -1;

/// Most entries repeat the one before them, and skipping those keeps a large job's lists small.
void add_peer(std::vector<Rank>& peers, Rank peer) {
  if (peers.empty() || peers.back() != peer) peers.push_back(peer);
}

template <class Entry, class Key = std::identity>
void keep_distinct(std::vector<Entry>& entries, Key key = {}) {
  std::ranges::sort(entries, {}, key);
  const auto are_equal = [&](const Entry& one, const Entry& other) {
    return std::invoke(key, one) == std::invoke(key, other);
  };
  entries.erase(std::unique(entries.begin(), entries.end(), are_equal), entries.end());
  entries.shrink_to_fit();
}

}  // namespace

std::vector<JobPart> divide_job(const Job& job, Rank ranks) {
  std::vector<Rank> homes(job.triggers, no_home);
  for (const Transfer& each : job.transfers) {
    if (each.waits_for != no_trigger && homes[each.waits_for] == no_home)
      homes[each.waits_for] = each.src;
  }
  std::vector<JobPart> parts(ranks);
  const auto add_notices = [&](Rank from, Rank to) {
    if (from == to) return;
    add_peer(parts[from].notice_targets, to);
    add_peer(parts[to].notice_sources, from);
  };
  // A signal that nothing waits for is dropped.
  const auto add_signal = [&](TriggerId trigger, Rank signaller) {
    if (trigger == no_trigger || homes[trigger] == no_home) return no_trigger;
    parts[signaller].homes.push_back({trigger, homes[trigger]});
    add_notices(signaller, homes[trigger]);
    return trigger;
  };
  for (Transfer each : job.transfers) {
    each.on_sent = add_signal(each.on_sent, each.src);
    each.on_received = add_signal(each.on_received, each.dst);
    parts[each.src].outgoing.push_back(each);
    add_peer(parts[each.src].targets, each.dst);
    add_peer(parts[each.dst].sources, each.src);
    if (each.on_received != no_trigger)
      parts[each.dst].incoming.push_back({each.id, each.src, each.bytes, each.on_received});
    if (each.waits_for == no_trigger) continue;
    const Rank home = homes[each.waits_for];
    parts[each.src].homes.push_back({each.waits_for, home});
    if (home != each.src) parts[home].relays.push_back({each.waits_for, each.signals, each.src});
    add_notices(home, each.src);
  }
  for (JobPart& part : parts) {
    keep_distinct(part.homes, &TriggerHome::trigger);
    keep_distinct(part.relays, [](const TriggerRelay& relay) {
      return std::tuple(relay.trigger, relay.signals, relay.waiter);
    });
    for (auto* peers : {&part.targets, &part.sources, &part.notice_targets, &part.notice_sources})
      keep_distinct(*peers);
  }
  return parts;
}

}  // namespace fabricmark
