#include "job/triggers.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace fabricmark {
namespace {

/// Runs the job without any time, and says for each transfer whether it starts.
std::vector<bool> transfers_that_start(const Job& job) {
  TransfersByTrigger waiters(job, {&Transfer::waits_for});
  const auto signals_of = [&](TransferId id) { return job.transfers[id].signals; };
  for (TriggerId trigger = 0; trigger < job.triggers; ++trigger)
    std::ranges::sort(waiters.of(trigger), {}, signals_of);
  std::vector<TransferId> ready;
  for (const Transfer& each : job.transfers) {
    if (each.waits_for == no_trigger) ready.push_back(each.id);
  }
  std::vector<bool> starts(job.transfers.size());
  std::vector<std::int32_t> signals(job.triggers);
  while (!ready.empty()) {
    const Transfer& its = job.transfers[ready.back()];
    ready.pop_back();
    starts[its.id] = true;
    for (const TriggerId trigger : {its.on_sent, its.on_received}) {
      if (trigger == no_trigger) continue;
      const auto all = waiters.of(trigger);
      const auto count = ++signals[trigger];
      for (auto next = std::ranges::lower_bound(all, count, {}, signals_of);
           next != all.end() && signals_of(*next) == count; ++next)
        ready.push_back(*next);
    }
  }
  return starts;
}

}  // namespace

std::optional<StuckTransfer> find_stuck_transfer(const Job& job) {
  TransfersByTrigger signallers(job, {&Transfer::on_sent, &Transfer::on_received});
  for (const Transfer& each : job.transfers) {
    if (each.waits_for == no_trigger) continue;
    const auto given = std::ssize(signallers.of(each.waits_for));
    if (given >= each.signals) continue;
    return StuckTransfer{
        each.id,
        fmt::format("the transfer would never start, since it waits for {} of its trigger, "
                    "and the file gives {}; signal that trigger, or lower its count",
                    counted(each.signals, "signal"), given)};
  }
  const std::vector<bool> starts = transfers_that_start(job);
  const auto first = std::find(starts.begin(), starts.end(), false);
  if (first == starts.end()) return std::nullopt;

  // Each stuck transfer waits for another, so following them back leads into a cycle.
  const auto awaited_by = [&](TransferId id) {
    return *std::ranges::find_if(signallers.of(job.transfers[id].waits_for),
                                 [&](TransferId other) { return !starts[other]; });
  };
  auto at = static_cast<TransferId>(first - starts.begin());
  for (std::vector<bool> seen(starts.size()); !seen[at]; at = awaited_by(at)) seen[at] = true;
  constexpr std::size_t most_listed = 8;
  Strings lines;
  for (auto id = awaited_by(at); id != at && lines.size() <= most_listed; id = awaited_by(id))
    lines.push_back(lines.size() < most_listed ? std::to_string(job.transfers[id].origin) : "...");
  return StuckTransfer{
      at, fmt::format("the transfer waits for itself{}, so it would never start; break that cycle",
                      lines.empty() ? ""
                                    : fmt::format(", by way of line{} {}",
                                                  lines.size() > 1 ? "s" : "", join(lines)))};
}

}  // namespace fabricmark
