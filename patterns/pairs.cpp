#include <fmt/core.h>
#include <algorithm>
#include "base/arithmetic.hpp"
#include "base/error.hpp"
#include "patterns/schedules.hpp"
#include "patterns/shapes.hpp"

namespace fabricmark {

namespace {

/// The circle method for a round-robin tournament: the last position is fixed, and the others
/// rotate. With an odd number of hosts that position is empty. After a full rotation, the turns
/// repeat the pairs in the other direction. Stops when `visit(from_host, to_host)` returns true,
/// and says whether it did.
template <class Visit>
bool find_in_turn(const PatternInput& input, std::int64_t turn, Visit&& visit) {
  const auto& hosts = input.hosts;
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

bool have_flow(const PatternInput& input, int from_host, int to_host) {
  for (const Rank src : input.table.ranks_on(from_host)) {
    for (const Rank dst : input.table.ranks_on(to_host)) {
      if (input.permits(src, dst)) return true;
    }
  }
  return false;
}

/// The turns that have a flow, or a sample of them.
std::vector<std::int64_t> turns_of(const PatternInput& input) {
  const PatternSettings& settings = input.settings;
  const auto one_way = round_up(std::ssize(input.hosts), 2) - 1;
  std::vector<std::int64_t> turns;
  for (std::int64_t turn = 0; turn < (settings.bidirectional ? 1 : 2) * one_way; ++turn) {
    const auto has_flow = [&](int from, int to) {
      return have_flow(input, from, to) || (settings.bidirectional && have_flow(input, to, from));
    };
    if (find_in_turn(input, turn, has_flow)) turns.push_back(turn);
  }
  if (!settings.rounds || turns.empty()) return turns;
  if (*settings.rounds > std::ssize(turns)) {
    throw InputError(fmt::format(
        "{}: {} is more than the {} in which every pair meets; lower it, or use repeat",
        input.origins.of("rounds"), *settings.rounds, counted(std::ssize(turns), "round")));
  }
  Random(seed_of({settings.seed})).shuffle(turns);
  turns.resize(*settings.rounds);
  return turns;
}

std::int64_t count_rounds(const PatternInput& input) {
  if (input.settings.schedule != Schedule::full) return count_scheduled_rounds(input);
  return std::max<std::int64_t>(1, std::ssize(turns_of(input)));
}

std::unique_ptr<Pattern> lay_out_pairs(const PatternInput& input) {
  if (input.settings.schedule != Schedule::full) return lay_out_schedule(input);
  auto met = std::make_unique<HostPairs>(input.table);
  const auto turns = turns_of(input);
  if (turns.empty()) return met;
  find_in_turn(input, turns[input.round % turns.size()], [&](int from, int to) {
    met->add(from, to);
    if (input.settings.bidirectional) met->add(to, from);
    return false;
  });
  return met;
}

}  // namespace

/// Rounds of disjoint pairs run until every pair has met in both directions.
extern const PatternKind pairs{
    .name = "pairs", .lay_out = lay_out_pairs, .count_rounds = count_rounds, .has_schedule = true};

}  // namespace fabricmark
