#include <fmt/core.h>
#include <algorithm>
#include "base/arithmetic.hpp"
#include "base/error.hpp"
#include "patterns/schedules.hpp"
#include "patterns/shapes.hpp"

namespace fabricmark {

namespace {

/// A round-robin tournament: the last seat stays put while the others turn. With an odd number of
/// hosts that seat is empty. Turns from `seats - 1` on repeat the pairs in the other direction.
/// Stops when `visit(from_host, to_host)` returns true, and says whether it did.
template <class Visit>
bool find_in_turn(const Stage& stage, std::int64_t turn, Visit&& visit) {
  const auto& hosts = stage.hosts;
  const auto turning = round_up(std::ssize(hosts), 2) - 1;
  for (std::int64_t step = 0; 2 * step < turning; ++step) {
    auto from = (turn + step) % turning;
    auto to = step == 0 ? turning : (turn + turning - step) % turning;
    // By parity, so that no host is a sender for many rounds on end.
    if ((turn >= turning) != ((step == 0 ? turn % turning : step) % 2 == 1)) std::swap(from, to);
    if (std::max(from, to) < std::ssize(hosts) && visit(hosts[from], hosts[to])) return true;
  }
  return false;
}

bool have_flow(const Stage& stage, int from_host, int to_host) {
  for (const Rank src : stage.table.ranks_on(from_host)) {
    for (const Rank dst : stage.table.ranks_on(to_host)) {
      if (stage.permits(src, dst)) return true;
    }
  }
  return false;
}

/// The turns that have a flow, or a sample of them.
std::vector<std::int64_t> turns_of(const Stage& stage) {
  const auto& settings = stage.workload.settings;
  const auto one_way = round_up(std::ssize(stage.hosts), 2) - 1;
  std::vector<std::int64_t> turns;
  for (std::int64_t turn = 0; turn < (settings.pattern.bidirectional ? 1 : 2) * one_way; ++turn) {
    const auto has_flow = [&](int from, int to) {
      return have_flow(stage, from, to) ||
             (settings.pattern.bidirectional && have_flow(stage, to, from));
    };
    if (find_in_turn(stage, turn, has_flow)) turns.push_back(turn);
  }
  if (!settings.pattern.rounds || turns.empty()) return turns;
  if (*settings.pattern.rounds > std::ssize(turns)) {
    throw InputError(
        fmt::format("{}: {} is more than the {} in which every pair meets; lower it, or use repeat",
                    stage.workload.origins.of("rounds"), *settings.pattern.rounds,
                    counted(std::ssize(turns), "round")));
  }
  Random(seed_of({settings.pattern.seed})).shuffle(turns);
  turns.resize(*settings.pattern.rounds);
  return turns;
}

std::int64_t count_rounds(const Stage& stage) {
  if (stage.workload.settings.pattern.schedule != Schedule::full)
    return count_scheduled_rounds(stage);
  return std::max<std::int64_t>(1, std::ssize(turns_of(stage)));
}

std::unique_ptr<Pattern> lay_out_pairs(const Stage& stage) {
  if (stage.workload.settings.pattern.schedule != Schedule::full) return lay_out_schedule(stage);
  auto met = std::make_unique<HostPairs>(stage.table);
  const auto turns = turns_of(stage);
  if (turns.empty()) return met;
  find_in_turn(stage, turns[stage.round % turns.size()], [&](int from, int to) {
    met->add(from, to);
    if (stage.workload.settings.pattern.bidirectional) met->add(to, from);
    return false;
  });
  return met;
}

}  // namespace

extern const PatternKind pairs{
    .name = "pairs",
    .summary = "rounds of disjoint pairs, until every pair has met in both directions",
    .default_rails = Rails::same,
    .has_root = false,
    .has_senders = false,
    .lay_out = lay_out_pairs,
    .count_rounds = count_rounds,
    .has_schedule = true};

}  // namespace fabricmark
