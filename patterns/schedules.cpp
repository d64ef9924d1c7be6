#include "patterns/schedules.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/error.hpp"

namespace fabricmark {
namespace {

constexpr Rank nobody = -1;
constexpr int partners_each = 3;

/// A round has the target of each rank.
using Round = Ranks;

Round reversed(const Round& round) {
  Round back(round.size(), nobody);
  for (Rank rank = 0; rank < std::ssize(round); ++rank) {
    if (round[rank] != nobody) back[round[rank]] = rank;
  }
  return back;
}

class Partners final : public Pattern {
 public:
  explicit Partners(Round round) : target_(std::move(round)), source_(reversed(target_)) {}
  std::span<const Rank> targets(Rank self) const override { return one_or_none(target_[self]); }
  std::span<const Rank> sources(Rank self) const override { return one_or_none(source_[self]); }

 private:
  static std::span<const Rank> one_or_none(const Rank& peer) {
    return {&peer, peer == nobody ? 0U : 1U};
  }

  Ranks target_;
  Ranks source_;
};

/// The endpoints that may meet, with those of a switch side by side.
std::vector<Ranks> groups_of(const PatternInput& input) {
  const EndpointTable& table = input.table;
  std::map<int, Ranks> by_rail;
  for (const int host : input.hosts) {
    for (const Rank rank : table.ranks_on(host)) {
      if (input.may_initiate[rank] != 0)
        by_rail[input.cross_rails ? 0 : table.rail_of(rank)].push_back(rank);
    }
  }
  std::vector<Ranks> groups;
  for (auto& [rail, ranks] : by_rail) {
    std::ranges::stable_sort(ranks, [&](Rank a, Rank b) {
      const auto& first = table.info(a).switch_name;
      const auto& second_name = table.info(b).switch_name;
      return first != second_name ? first < second_name : table.rail_of(a) < table.rail_of(b);
    });
    groups.push_back(std::move(ranks));
  }
  return groups;
}

/// The turns pair neighbours, then opposites, then the other neighbours. In an odd group another
/// endpoint rests in each, so that all get two partners.
void match(const PatternInput& input, const Ranks& group, int turn, Round& round) {
  const auto size = std::ssize(group);
  const auto half = size / 2;
  for (std::int64_t pair = 0; pair < half; ++pair) {
    const auto first = turn == 1 ? pair : 2 * pair + turn / 2;
    auto other = turn == 1 ? size - half + pair : (first + 1) % size;
    // Across rails, the opposite of a NIC can be on its own host.
    if (turn == 1 && input.cross_rails) other = size - half + (pair + 1) % half;
    if (size > 2 || turn == 0) round[group[first]] = group[other];
  }
}

/// A shift by at least the largest switch takes every flow out of its own. Where no switch is
/// known, neighbours are likeliest to share one, so it shifts by a half, a third and a quarter.
std::int64_t step_of_shift(const PatternInput& input, const Ranks& group, int turn) {
  std::map<std::string, std::int64_t> on_switch;
  std::int64_t largest = 0;
  for (const Rank rank : group)
    largest = std::max(largest, ++on_switch[input.table.info(rank).switch_name]);
  const auto size = std::ssize(group);
  if (on_switch[""] == size) {
    const auto step = std::max<std::int64_t>(size / (turn + 2), 1);
    // Across rails, a shift by whole rails would end on the same host.
    return input.cross_rails && step % std::ssize(input.hosts) == 0 ? step + 1 : step;
  }
  const auto least = std::min(largest, size / 2);
  return turn == 0 ? least : turn == 1 ? size - least : size / 2;
}

void shift(const PatternInput& input, const Ranks& group, int turn, Round& round) {
  const auto size = std::ssize(group);
  if (size < 2) return;
  const auto step = step_of_shift(input, group, turn);
  for (std::int64_t index = 0; index < size; ++index)
    round[group[index]] = group[(index + step) % size];
}

void check_schedule(const PatternInput& input) {
  const auto refuse = [&](std::string_view reason) {
    throw InputError(fmt::format("{}: {}", input.origins.of("schedule"), reason));
  };
  if (input.may_initiate != input.may_be_target)
    refuse("has every endpoint send and receive; give from and to the same endpoints");
  if (input.settings.rounds)
    refuse("has its own number of rounds; remove rounds, or use the full schedule");
}

std::vector<Round> scheduled_rounds(const PatternInput& input) {
  check_schedule(input);
  const PatternSettings& settings = input.settings;
  const bool quick = settings.schedule == Schedule::quick;
  const auto groups = groups_of(input);
  std::vector<Round> rounds;
  for (int turn = 0; turn < partners_each; ++turn) {
    Round round(input.table.size(), nobody);
    for (const Ranks& group : groups) (quick ? match : shift)(input, group, turn, round);
    for (Rank rank = 0; rank < std::ssize(round); ++rank) {
      if (round[rank] != nobody && !input.permits(rank, round[rank])) round[rank] = nobody;
    }
    const auto is_known = [&](const Round& one) {
      return std::ranges::find(rounds, one) != rounds.end();
    };
    if (std::ranges::count(round, nobody) == std::ssize(round) || is_known(round)) continue;
    if (settings.bidirectional && is_known(reversed(round))) continue;
    rounds.push_back(round);
    if (quick && !settings.bidirectional) rounds.push_back(reversed(round));
  }
  if (rounds.empty()) rounds.emplace_back(input.table.size(), nobody);
  return rounds;
}

}  // namespace

void require_switches(const EndpointTable& table, const Workload& workload) {
  if (workload.settings.pattern.schedule != Schedule::uplinks || table.awaits_switches()) return;
  for (Rank rank = 0; rank < table.size(); ++rank) {
    if (!table.info(rank).switch_name.empty()) return;
  }
  throw InputError(
      workload.origins.of("schedule") +
      ": uplinks must know each NIC's switch; give a topology, add --discover, or make the test "
      "optional to go by the order of the hosts");
}

std::int64_t count_scheduled_rounds(const PatternInput& input) {
  return std::ssize(scheduled_rounds(input));
}

std::unique_ptr<Pattern> lay_out_schedule(const PatternInput& input) {
  auto rounds = scheduled_rounds(input);
  return std::make_unique<Partners>(std::move(rounds[input.round % std::ssize(rounds)]));
}

}  // namespace fabricmark
